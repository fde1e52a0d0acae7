"""concealnet bench detection"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ...loss_options import add_seed
from ...options import Subparsers, add_json


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("detection", help="how well `repair` finds gaps without a trace")
    parser.add_argument("--data", type=Path, required=True, help="a folder of clean speech, or a manifest")
    parser.add_argument("--split", help="train, valid or test (default: every recording)")
    add_seed(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_benchmarks.detection.scores import score_detection
    from concealnet_data.corpora.corpus import open_corpus

    corpus = open_corpus(args.data)
    scores = score_detection(corpus.split(args.split) if args.split else corpus.clips, args.seed)
    if args.json:
        print(json.dumps({name: asdict(score) for name, score in scores.items()}, indent=1))
        return
    for name, score in scores.items():
        print(
            f"{name}: found {score.speech_gaps_found} of {score.speech_gaps} gaps inside speech, and "
            f"{score.gaps_found} of {score.gaps} in all; of {score.clips} clips, touched "
            f"{score.clean_clips_touched} clean and {score.muted_clips_touched} muted"
        )
