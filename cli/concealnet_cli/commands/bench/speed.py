"""concealnet bench speed"""

import argparse
import json

from concealnet_benchmarks.speed import PART_NAMES, SIZES

from ...options import Subparsers, add_json, add_model


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "speed",
        help="time start-up, streams, RTP and commands on small and large inputs",
        description="Measures CPU time and memory over backends, rates, packet lengths, loss, files and many streams.",
    )
    parser.add_argument(
        "--size", choices=SIZES, default="small", help="files of up to 1, 10 or 180 minutes (default: %(default)s)"
    )
    parser.add_argument("--parts", nargs="+", choices=PART_NAMES, default=PART_NAMES, help="default: all")
    add_model(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_benchmarks.harness.machine import describe_machine
    from concealnet_benchmarks.speed.report import format_speed, measure_speed

    tables, machine = measure_speed(args.model, args.backend, SIZES[args.size], args.parts), describe_machine()
    if args.json:
        print(json.dumps({"machine": machine, "model": args.model, "size": args.size, **tables}, indent=1))
    else:
        print(f"{args.model} on {machine}\n\n{format_speed(tables)}")
