"""concealnet board ethos-u"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from concealnet_boards.ethos_u import NPUS

from ...options import Subparsers, add_json, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "ethos-u",
        help="compile a model for Arm's Ethos-U NPUs",
        description="Compiles a model with Vela, reports what lands on each NPU with estimates of memory and time, and "
        "writes the C library with its graphs on the NPU.",
    )
    parser.add_argument("model", help="a shipped name or a model folder")
    parser.add_argument("--npu", nargs="+", choices=NPUS, default=list(NPUS), help="default: all")
    parser.add_argument("--precision", choices=("16x8", "full-int8"), default="16x8", help="default: %(default)s")
    parser.add_argument("--data", type=Path, help="speech to calibrate on, if the model has yet to be exported so")
    add_output(parser, "the folder to write for firmware", required=False)
    add_json(parser)
    parser.set_defaults(run=run, extra="ethos-u")


def run(args: argparse.Namespace) -> None:
    from concealnet_boards.ethos_u.build import build
    from concealnet_boards.ethos_u.report import format_report

    report = build(args.model, args.npu, args.precision, args.data, args.output, args.force)
    print(json.dumps(asdict(report), indent=1) if args.json else format_report(report))
