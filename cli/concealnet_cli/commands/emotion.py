"""concealnet emotion"""

import argparse
import sys
from pathlib import Path

from concealnet.errors import InputError

from ..input_options import add_inputs, input_options
from ..options import Subparsers, add_json, add_model, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "emotion",
        help="track arousal and valence in a recording, a packet capture or a folder of them",
        description="Conceals lost packets, then tracks how aroused and how pleasant each voice sounds. That is not "
        "what a person feels, and the EU AI Act restricts emotion inference at work and in education.",
    )
    parser.add_argument("input", type=Path, help="an audio file, a pcap or pcapng capture, or a folder")
    add_output(parser, "the .csv or .json file to write (default: CSV on stdout)", required=False)
    plots = parser.add_mutually_exclusive_group()
    plots.add_argument("--plot", type=Path, help="a .png, .svg or .pdf file (default: a .png beside the output)")
    plots.add_argument("--no-plot", action="store_true", help="write no plot")
    add_inputs(parser)
    parser.add_argument("--all", action="store_true", help="track every audio stream of a capture")
    add_model(parser, "emotion")
    parser.add_argument("--concealer", default="default", help="a shipped name or a folder (default: %(default)s)")
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from concealnet import Concealer
    from concealnet.emotion.model import EmotionModel
    from concealnet.loading import load_as
    from concealnet_apps.emotion.files import written_tracks
    from concealnet_apps.emotion.tracking import Tracking

    model, concealer = load_as(EmotionModel, args.model, args.backend), load_as(Concealer, args.concealer, args.backend)
    beside = args.output.parent / f"{args.output.stem}.png" if args.output and not args.no_plot else None
    with written_tracks(args.output, args.plot or beside, args.json, [args.input, args.lost], args.force) as tracks:
        tracking = Tracking(model, concealer, input_options(args), tracks)
        tracking.add(args.input, args.all)
        for message in tracking.failures:
            print(f"concealnet emotion: {message}", file=sys.stderr)
        if not tracks:
            raise InputError(f"nothing in {args.input} could be read")
    return 1 if tracking.failures else 0
