"""concealnet bench emotion"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ...loss_options import CHAIN_HELP, add_seed, chain
from ...options import Subparsers, add_json


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "emotion",
        help="score emotion models over time, and through loss, noise and int8",
        description="Scores emotion models against a corpus's ratings, on clean and on damaged calls, and times them.",
    )
    parser.add_argument("--data", type=Path, required=True, help="a rated corpus, or a RECOLA tree")
    parser.add_argument("--split", choices=("train", "valid", "test"), default="test", help="default: test")
    parser.add_argument("--model", nargs="+", action="extend", help="shipped names or folders (default: emotion)")
    parser.add_argument("--concealer", default="default", help="a shipped name or a folder (default: default)")
    parser.add_argument("--markov", type=chain, nargs="+", metavar="P_L,P_N", help=f"{CHAIN_HELP} (default: 0.5,0.9)")
    parser.add_argument("--packet-ms", type=float, default=20, help="default: 20")
    parser.add_argument("--noise", type=Path, help="noise recordings, to score in noise as well")
    parser.add_argument("--rooms", type=Path, help="impulse responses, to score in rooms as well")
    parser.add_argument("--music", type=Path, help="music, which should not be flagged as speech")
    parser.add_argument("--neutral", type=Path, help="calm speech, which should read near zero")
    add_seed(parser)
    add_json(parser)
    parser.set_defaults(run=run, extra="bench")


def run(args: argparse.Namespace) -> None:
    from concealnet import Concealer
    from concealnet.loading import load_as
    from concealnet_benchmarks.emotion.damage import damages
    from concealnet_benchmarks.emotion.scores import run_benchmark
    from concealnet_benchmarks.emotion.table import format_report
    from concealnet_data.simulation.degrade import open_surroundings

    concealer, surroundings = load_as(Concealer, args.concealer), open_surroundings(args.noise, args.rooms, "test")
    conditions = damages(concealer, args.markov or [chain("0.5,0.9")], args.packet_ms, surroundings)
    report = run_benchmark(
        args.data, args.split, args.model or ["emotion"], conditions, args.seed, args.music, args.neutral
    )
    print(json.dumps(asdict(report), indent=1) if args.json else format_report(report))
