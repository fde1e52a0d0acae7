"""concealnet repair"""

import argparse
import json
import sys
from pathlib import Path

from concealnet.errors import InputError

from ..input_options import add_inputs, input_options
from ..options import Subparsers, add_json, add_model, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "repair",
        help="fill the gaps in a recording, a packet capture or a folder of them",
        description="Fills lost packets from both sides, and leaves all other audio as it is.",
    )
    parser.add_argument("input", type=Path, help="an audio file, a pcap or pcapng capture, or a folder")
    add_output(parser, "the audio file to write; a folder for --all or a folder", required=False)
    add_inputs(parser)
    parser.add_argument("--all", action="store_true", help="repair every audio stream of a capture")
    parser.add_argument("--labels", type=Path, help="write the gaps as Audacity labels here; a folder where -o is one")
    parser.add_argument("--dry-run", action="store_true", help="report the gaps, and write no audio")
    add_model(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from concealnet_apps.repair.folder import repair_folder
    from concealnet_apps.repair.single import RepairOptions, Targets, repair_file, repair_streams

    if args.output is None and not args.dry_run:
        raise InputError("say where to write with -o, or pass --dry-run to only list the gaps")
    targets = Targets(None if args.dry_run else args.output, args.labels)
    options = RepairOptions(input_options(args), args.model, args.backend, args.force)
    if not args.all and not args.input.is_dir():
        report = repair_file(args.input, targets, options)
        print(json.dumps(report.as_json()) if args.json else report)
        return 0

    outcome = (repair_folder if args.input.is_dir() else repair_streams)(args.input, targets, options)
    for line in [json.dumps(outcome.as_json())] if args.json else map(str, outcome.reports):
        print(line)
    for _, message in outcome.failures:
        print(f"concealnet repair: {message}", file=sys.stderr)
    return 1 if outcome.failures else 0
