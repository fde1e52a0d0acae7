"""concealnet data"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ..options import Subparsers, add_json, add_output


def register(subparsers: Subparsers) -> None:
    actions = subparsers.add_parser("data", help="prepare a public corpus for training").add_subparsers(
        dest="action", metavar="ACTION", required=True
    )
    parser = actions.add_parser(
        "prepare",
        help="list downloaded corpora in a manifest, with no speaker in two splits",
        description="Recognises each public corpus by its layout, and lists them all in one manifest for --data.",
    )
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="a download, unpacked")
    add_output(parser, "the manifest to write (.csv), or a folder for manifest.csv")
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_data.corpora.preparation import prepare

    prepared = prepare(args.folders, args.output, args.force)
    if args.json:
        print(json.dumps(asdict(prepared), indent=1))
        return
    for size in prepared.splits:
        print(f"{size.corpus:12} {size.split:5} {size.speakers:6} speakers {size.clips:8} clips {size.minutes:9} min")
    print(f"Wrote {prepared.manifest}")
