"""concealnet export"""

import argparse
import json
from pathlib import Path

from concealnet.nn.backends import PRECISIONS

from ..options import Subparsers, add_json, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("export", help="write a model's TFLite and ONNX graphs, and verify them")
    parser.add_argument("model", help="a shipped name or a model folder")
    parser.add_argument("--precision", choices=PRECISIONS, nargs="+", default=PRECISIONS, help="default: all")
    parser.add_argument(
        "--concealer",
        metavar="MODEL",
        help="put this concealer (lstm, or one like it) in front of an emotion model, in one end-to-end graph",
    )
    parser.add_argument("--data", type=Path, help="speech to calibrate and to measure on (default: the bundled clip)")
    add_output(parser, "the model folder to write")
    add_json(parser)
    parser.set_defaults(run=run, extra="export")


def run(args: argparse.Namespace) -> None:
    from concealnet_export.exporter import export
    from concealnet_export.joining import export_end_to_end

    if args.concealer:
        graphs = export_end_to_end(args.model, args.concealer, args.output, args.precision, args.force, args.data)
    else:
        graphs = export(args.model, args.output, args.precision, args.force, args.data)
    if args.json:
        print(json.dumps(graphs, indent=1))
        return
    for name, graph in graphs.items():
        caveat = "" if graph["within_bounds"] else ", but loses more than the bounds allow, so it must be asked for"
        print(f"{name:17} agrees with the trained model to {graph['agreement_db']:.0f} dB in closed loop{caveat}")
    print(f"Wrote {args.output}")
