"""concealnet bench call"""

import argparse
import json
import tempfile
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from concealnet.errors import InputError
from concealnet_benchmarks.call import CODECS, METRICS, NETWORKS

from ...loss_options import add_seed
from ...options import Subparsers, add_json, add_output, count
from . import add_libopus

if TYPE_CHECKING:
    from concealnet_benchmarks.call.summary import Row


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "call",
        help="play whole calls over simulated networks, beside WebRTC's NetEQ",
        description="Scores the receiver's sound and delay beside NetEQ's, and Opus's own PLC, on the same packets.",
    )
    parser.add_argument("--data", type=Path, required=True, help="a folder of audio, or a manifest")
    parser.add_argument("--split", choices=("train", "valid", "test", "all"), help="default: test, or all without one")
    parser.add_argument("--only", choices=("networks", "opus-plc"), help="run one of the two parts")
    parser.add_argument("--calls", type=count, default=12, metavar="N", help="of 18 s each (default: %(default)s)")
    parser.add_argument("--clips", type=count, default=24, metavar="N", help="for Opus's PLC (default: %(default)s)")
    parser.add_argument("--codecs", nargs="+", choices=CODECS, default=CODECS, help="default: all")
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=NETWORKS, help="default: all")
    parser.add_argument("--metrics", nargs="+", choices=METRICS, default=METRICS, help="default: all")
    parser.add_argument("--model", default="default", help="a shipped name or a folder (default: %(default)s)")
    add_libopus(parser)
    add_seed(parser)
    parser.add_argument("--jobs", type=count, help="processes (default: one for each core)")
    add_json(parser)
    add_output(parser, "the plot of sound against delay to write, as .png, .svg or .pdf", required=False)
    parser.set_defaults(run=run, extra="bench")


def run(args: argparse.Namespace) -> None:
    from concealnet import Concealer
    from concealnet.loading import load_as
    from concealnet_apps.emotion.files import check_plot_name
    from concealnet_benchmarks.call.opus_plc import compare
    from concealnet_benchmarks.call.plot import plot_rows
    from concealnet_benchmarks.call.summary import format_rows
    from concealnet_benchmarks.harness.clips import choose_passages
    from concealnet_data.outputs import new_file

    model = load_as(Concealer, args.model, "auto")
    if args.output and args.only == "opus-plc":
        raise InputError("-o plots the calls over networks, which --only opus-plc leaves out")
    check_plot_name(args.output)
    rows: list[Row] = []
    missing: dict[str, str] = {}
    opus_plc = None
    if args.only != "opus-plc":
        # Opened first, so that a place that cannot be written fails before the long part.
        with new_file(args.output, args.force) if args.output else nullcontext() as staged:
            rows, missing = _over_networks(args)
            if staged:
                plot_rows(staged, rows)
        if not args.json:
            print(format_rows(rows), *(f"{name} is missing: {why}" for name, why in missing.items()), sep="\n")
    if args.only == "opus-plc" or (not args.only and any(codec.startswith("opus") for codec in args.codecs)):
        opus_plc = compare(choose_passages(args.data, args.split, args.clips), model, args.libopus, args.seed)
    if args.json:
        print(json.dumps({"rows": [asdict(row) for row in rows], "missing": missing, "opus_plc": opus_plc}, indent=1))
    elif opus_plc:
        print("\n" * bool(rows) + opus_plc)


def _over_networks(args: argparse.Namespace) -> "tuple[list[Row], dict[str, str]]":
    """The rows, and why any peer or metric is not among them."""
    from concealnet_benchmarks.call.summary import summarize
    from concealnet_benchmarks.call.trials import NETEQ, Plan, group_into_calls, run_trials
    from concealnet_benchmarks.harness.call import UnavailableError
    from concealnet_benchmarks.harness.clips import choose_passages
    from concealnet_benchmarks.harness.metrics import METRICS as SCORERS
    from concealnet_benchmarks.peers.neteq import build_neteq

    calls = group_into_calls(choose_passages(args.data, args.split), args.calls)
    missing = {
        name: f"it needs the {SCORERS[name].extra} extra" for name in args.metrics if not SCORERS[name].installed
    }
    metrics = tuple(name for name in METRICS if name in args.metrics and name not in missing)
    if not metrics:
        raise InputError("; ".join(f"{name} is missing: {why}" for name, why in missing.items()))
    with tempfile.TemporaryDirectory() as folder:
        try:
            neteq = build_neteq(Path(folder))
        except UnavailableError as error:
            neteq, missing[NETEQ] = None, str(error)
        codecs, networks = tuple(dict.fromkeys(args.codecs)), tuple(dict.fromkeys(args.networks))
        plan = Plan(codecs, networks, metrics, args.model, args.seed, neteq)
        return summarize(plan, run_trials(plan, calls, args.jobs)), missing
