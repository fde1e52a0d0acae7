"""concealnet bench detection"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ...loss_options import add_seed
from ...options import Subparsers, add_json, count


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("detection", help="how well `repair` finds gaps without a trace")
    parser.add_argument("--data", type=Path, required=True, help="a folder of clean speech, or a manifest")
    parser.add_argument("--split", help="train, valid or test (default: every recording)")
    parser.add_argument("--clips", type=count, metavar="N", help="score only N clips, spread evenly over the corpus")
    add_seed(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_benchmarks.detection.scores import score_detection
    from concealnet_benchmarks.detection.table import detection_table
    from concealnet_data.corpora.corpus import open_corpus

    corpus = open_corpus(args.data)
    clips = corpus.split(args.split) if args.split else corpus.clips
    step = max(len(clips) // (args.clips or len(clips)), 1)
    scores = score_detection(clips[::step][: args.clips], args.seed)
    print(
        json.dumps({name: asdict(score) for name, score in scores.items()}, indent=1)
        if args.json
        else detection_table(scores)
    )
