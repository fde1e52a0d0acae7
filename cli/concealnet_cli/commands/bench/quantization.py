"""concealnet bench quantization"""

import argparse
import json
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from ...loss_options import add_chain, add_seed
from ...options import Subparsers, add_json, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "quantization",
        help="what each export costs in size, time, CCC and PESQ",
        description="Runs each export of each model over one long stream, and compares it with float. A folder's "
        "graphs are measured as they are; a shipped model is first exported at every precision.",
    )
    parser.add_argument("--data", type=Path, required=True, help="a folder of speech, or a manifest")
    parser.add_argument("--emotion-data", type=Path, help="a rated corpus, to score arousal and valence as well")
    parser.add_argument("--model", nargs="+", help="default: default and lstm, and emotion with --emotion-data")
    parser.add_argument("--minutes", type=float, default=10, help="the stream's length (default: %(default)s)")
    add_chain(parser)
    add_seed(parser)
    add_output(parser, "the plot to write, as .png, .svg or .pdf", required=False)
    add_json(parser)
    parser.set_defaults(run=run, extra="bench,export")


def run(args: argparse.Namespace) -> None:
    from concealnet_apps.emotion.files import check_plot_name
    from concealnet_benchmarks.harness.losses import Condition
    from concealnet_benchmarks.quantization.measure import measure_quantization
    from concealnet_benchmarks.quantization.plot import plot_report
    from concealnet_benchmarks.quantization.table import format_report
    from concealnet_data.outputs import new_file

    check_plot_name(args.output)
    names = args.model or ["default", "lstm", *(["emotion"] if args.emotion_data else [])]
    with new_file(args.output, args.force) if args.output else nullcontext() as plot:
        condition = Condition(args.markov)
        report = measure_quantization(names, args.data, args.emotion_data, args.minutes, condition, args.seed)
        if plot:
            plot_report(plot, report)
    print(json.dumps(asdict(report), indent=1) if args.json else format_report(report))
