"""concealnet demo"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ..loss_options import add_loss
from ..options import Subparsers, add_json, add_model, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "demo",
        help="stream a clip through loss, and write a page to listen to",
        description="Streams a clip through packet loss, and writes one HTML page with players, plots and scores.",
    )
    parser.add_argument("input", type=Path, nargs="?", help="your own recording (default: a bundled clip)")
    add_loss(parser)
    add_model(parser)
    parser.add_argument("--emotion", action="store_true", help="track emotion in your own recording too")
    add_output(parser, "the page to write (default: %(default)s)", required=False)
    add_json(parser)
    parser.set_defaults(run=run, output=Path("demo.html"))


def run(args: argparse.Namespace) -> None:
    from concealnet_apps.demo.page import run_demo
    from concealnet_apps.demo.scores import format_demo
    from concealnet_data.outputs import check_apart, new_file
    from concealnet_data.simulation.packet_loss import LossPattern

    check_apart([args.output], [args.input, args.trace])
    with new_file(args.output, args.force) as staged:
        loss = LossPattern(args.trace or args.markov, args.packet_ms, args.seed)
        demo, page = run_demo(args.input, args.model, args.backend, loss, args.emotion)
        staged.write_text(page, encoding="utf-8")
    print(json.dumps(asdict(demo), indent=1) if args.json else f"{format_demo(demo)}\nOpen {args.output} to listen.")
