"""concealnet bench c"""

import argparse
import json
from dataclasses import asdict

from ...options import Subparsers, add_json
from . import add_libopus


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "c",
        help="time the generated C library beside Opus deep PLC",
        description="Compiles a concealer's C library, and measures its time for a lost packet, its size and memory.",
    )
    parser.add_argument("--model", default="default", help="a shipped name or a model folder (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=20, help="of speech for each chain (default: %(default)s)")
    parser.add_argument("--paced", action="store_true", help="also play each call in real time, with cold caches")
    add_libopus(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_benchmarks.c.measure import measure_c
    from concealnet_benchmarks.c.table import format_report
    from concealnet_benchmarks.harness.machine import describe_machine

    report, machine = measure_c(args.model, args.libopus, args.seconds, args.paced), describe_machine()
    if args.json:
        print(json.dumps({"machine": machine, "model": args.model, **asdict(report)}, indent=1))
    else:
        print(f"{args.model} on {machine}\n\n{format_report(report)}")
