"""concealnet board android"""

import argparse

from concealnet.dsp.pcm import SAMPLE_RATES

from ...options import Subparsers
from . import add_library_options


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "android", help="write a Gradle project: a JNI library, and samples for it and for Chaquopy"
    )
    add_library_options(parser, "default and emotion")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_boards.android.writer import write_kit

    write_kit(args.output, args.model, args.rate or SAMPLE_RATES, args.force)
    print(f"Wrote {args.output}. Its README.md says how to build and run the samples.")
