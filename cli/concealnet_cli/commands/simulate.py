"""concealnet simulate"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ..loss_options import add_loss
from ..options import Subparsers, add_json, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "simulate",
        help="drop packets from a recording",
        description="Writes a recording with silence for each lost packet, and its trace beside it as X_is_lost.txt.",
    )
    parser.add_argument("input", type=Path, help="an audio file")
    add_loss(parser)
    add_output(parser, "the audio file to write")
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_data.simulation.packet_loss import LossPattern, simulate

    loss = LossPattern(args.trace or args.markov, args.packet_ms, args.seed)
    result = simulate(args.input, args.output, loss, args.force)
    if args.json:
        print(json.dumps(asdict(result), indent=1))
        return
    share = result.lost_packets / result.packets
    print(f"Dropped {result.lost_packets} of {result.packets} packets ({share:.1%}), in {result.gaps} gaps")
    print(f"Wrote {result.output} and {result.trace}")
