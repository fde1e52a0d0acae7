"""concealnet bench paper concealnet"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ....loss_options import add_seed
from ....options import Subparsers, add_json


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "concealnet",
        help="concealment of 6.25 ms frames, and emotion after it (Mohamed and Schuller 2020)",
        description="Prints the paper's Tables 2, 3 and 4, from the bare wrapper cell under its nine chains.",
    )
    parser.add_argument("--data", type=Path, required=True, help="a folder of speech, a manifest, or a RECOLA tree")
    parser.add_argument("--emotion-data", type=Path, help="a rated corpus for Table 3 (default: --data, if RECOLA)")
    parser.add_argument("--model", default="lstm", help="a model of the paper's cell (default: %(default)s)")
    parser.add_argument("--unstressed", metavar="MODEL", help="that model before stress training, for Table 4")
    parser.add_argument(
        "--also", nargs="*", default=["default"], metavar="MODEL", help="other concealers to stream (default: default)"
    )
    parser.add_argument("--emotion-model", default="emotion", metavar="MODEL", help="default: %(default)s")
    parser.add_argument("--minutes", type=float, default=5, help="of each corpus to score (default: %(default)s)")
    add_seed(parser)
    add_json(parser)
    parser.set_defaults(run=run, extra="bench")


def run(args: argparse.Namespace) -> None:
    from concealnet.emotion.model import EmotionModel
    from concealnet.loading import load_as
    from concealnet_benchmarks.harness.clips import held_out_clips
    from concealnet_benchmarks.paper.experiment import Systems, run_experiment
    from concealnet_benchmarks.paper.tables import format_tables

    systems = Systems.of(args.model, args.unstressed, args.also)
    speech, rated = held_out_clips(args.data, args.emotion_data, args.minutes)
    emotion = load_as(EmotionModel, args.emotion_model) if rated else None
    results = run_experiment(systems, speech, rated, emotion, args.seed)
    print(json.dumps(asdict(results), indent=1) if args.json else format_tables(results))
