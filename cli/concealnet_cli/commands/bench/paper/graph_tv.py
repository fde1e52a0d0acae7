"""concealnet bench paper graph-tv"""

import argparse
import json
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from ....options import Subparsers, add_json, add_output, count, natural

SPLITS = ("train", "valid", "test")


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "graph-tv",
        help="personal emotion profiles in noise (Jing et al. 2018)",
        description="Fits a profile to half of each speaker's track, and scores it on the rest, in rooms and in noise. "
        "A corpus of rated clips is joined into constructed tracks.",
    )
    parser.add_argument("--data", type=Path, required=True, help="a RECOLA tree, or another rated corpus")
    parser.add_argument("--split", nargs="+", choices=SPLITS, default=SPLITS, help="whose tracks to use (default: all)")
    parser.add_argument("--tracks", type=count, metavar="N", help="use only the first N tracks")
    parser.add_argument("--noise", type=Path, help="noise recordings (default: white noise)")
    parser.add_argument("--rooms", type=Path, help="room impulse responses (default: no room)")
    parser.add_argument("--microphone", type=Path, help="a measured impulse response (default: a modelled phone)")
    parser.add_argument("--with-emotion", action="store_true", help="try the shipped model's readings as features too")
    parser.add_argument("--seed", type=natural, default=0, help="for the tracks and the noise (default: %(default)s)")
    add_output(parser, "the plots to write, as .png, .svg or .pdf", required=False)
    add_json(parser)
    parser.set_defaults(run=run, extra="bench")


def run(args: argparse.Namespace) -> None:
    from concealnet_apps.emotion.files import check_plot_name
    from concealnet_benchmarks.graph_tv.plots import plot_report
    from concealnet_benchmarks.graph_tv.report import format_report, run_experiment
    from concealnet_benchmarks.graph_tv.trials import Degradation, choose_tracks
    from concealnet_data.outputs import new_file

    check_plot_name(args.output)
    degradation = Degradation.of(args.microphone, args.noise, args.rooms)
    with new_file(args.output, args.force) if args.output else nullcontext() as staged:
        tracks = choose_tracks(args.data, args.split, args.tracks)
        report = run_experiment(tracks, degradation, args.with_emotion, args.seed)
        print(json.dumps(asdict(report)) if args.json else format_report(report))
        if staged:
            plot_report(staged, report)
