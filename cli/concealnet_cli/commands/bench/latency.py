"""concealnet bench latency"""

import argparse
import json
from dataclasses import asdict

from concealnet.nn.backends import BACKENDS
from concealnet.nn.backends.accelerator import chosen_accelerator

from ...options import Subparsers, add_json
from . import add_libopus


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "latency",
        help="time each frame on each backend, and say whether this device keeps up",
        description="Times a model's stream on each backend and precision, in a tight loop and paced in real time.",
    )
    parser.add_argument("--model", default="default", help="a shipped name or a model folder (default: %(default)s)")
    parser.add_argument("--backend", nargs="+", choices=BACKENDS, default=BACKENDS, help="default: all")
    parser.add_argument("--seconds", type=float, default=5, help="of each paced loop (default: %(default)s)")
    parser.add_argument("--delegate", metavar="LIBRARY", help="time litert on this delegate")
    parser.add_argument("--provider", metavar="NAME", help="time onnx on this execution provider")
    parser.add_argument(
        "--option", type=_option, nargs="+", default=[], metavar="KEY=VALUE", help="for either of those"
    )
    add_libopus(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def _option(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def run(args: argparse.Namespace) -> None:
    from concealnet_benchmarks.latency.measure import measure_latency
    from concealnet_benchmarks.latency.table import format_latency

    accelerator = chosen_accelerator(args.delegate, args.provider, dict(args.option))
    latency = measure_latency(args.model, args.backend, args.seconds, args.libopus, accelerator)
    print(json.dumps(asdict(latency), indent=1) if args.json else format_latency(latency))
