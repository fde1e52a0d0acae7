"""Options of the commands that take recordings, captures or live RTP."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concealnet_apps.repair.inputs import InputOptions
    from concealnet_data.captures.payloads import PayloadFormat


def add_payloads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--payload",
        action="append",
        default=[],
        metavar="TYPE=FORMAT",
        help="what a dynamic RTP payload type carries, such as 97=L16/16000; may be repeated",
    )


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lost",
        type=Path,
        metavar="TRACE",
        help="a line for each packet, 1 = lost, or Audacity's labels (default: X_is_lost.txt, or detection)",
    )
    parser.add_argument("--packet-ms", type=float, default=20, help="the trace's packet length (default: %(default)s)")
    parser.add_argument("--ssrc", type=ssrc, help="which stream of a capture, such as 0x1A2B3C4D")
    parser.add_argument("--call", action="store_true", help="join a capture's streams: a channel for each direction")
    add_payloads(parser)


def ssrc(text: str) -> int:
    """Decimal, or hexadecimal as Wireshark shows it."""
    number = int(text, 10 if text.isdecimal() else 16)
    if number not in range(1 << 32):
        raise ValueError(text)
    return number


def payloads(args: argparse.Namespace) -> "dict[int, PayloadFormat]":
    from concealnet_data.captures.payloads import parse_mapping

    return dict(map(parse_mapping, args.payload))


def input_options(args: argparse.Namespace) -> "InputOptions":
    from concealnet_apps.repair.inputs import InputOptions

    return InputOptions(args.lost, args.packet_ms, args.ssrc, payloads(args) if args.payload else {}, args.call)
