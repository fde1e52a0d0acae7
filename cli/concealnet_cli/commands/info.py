"""concealnet info"""

import argparse
import json

from ..options import Subparsers, add_json


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("info", help="describe a model, and say which backends run it here")
    parser.add_argument("model", nargs="?", default="default", help="a shipped name or a folder (default: %(default)s)")
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_apps.info import describe_model, format_description

    description = describe_model(args.model)
    print(json.dumps(description, indent=1) if args.json else format_description(description))
