"""concealnet board apple"""

import argparse

from concealnet.dsp.pcm import SAMPLE_RATES

from ...options import Subparsers
from . import add_library_options


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("apple", help="write a Swift package for iOS and macOS")
    add_library_options(parser, "default and emotion")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_boards.apple.writer import write_package

    write_package(args.output, args.model, args.rate or SAMPLE_RATES, args.force)
    print(f"Wrote {args.output}. Add it to your app as a local package, and import ConcealNet.")
