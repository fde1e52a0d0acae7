"""concealnet board c"""

import argparse

from concealnet.dsp.pcm import SAMPLE_RATES

from ...options import Subparsers
from . import add_library_options


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "c",
        help="write a C library that needs only libm",
        description="Writes a model and the stream around it as C99 source, with a header and a CMakeLists.txt.",
    )
    add_library_options(parser, "default")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_boards.folders import board_folder
    from concealnet_export.c.library import HEADER, by_kind, library_files, write_files

    with board_folder(args.output, HEADER, args.model, args.force) as folder:
        write_files(folder, library_files(*by_kind(args.model or ["default"]), args.rate or SAMPLE_RATES))
    print(f"Wrote {args.output}. Build it with CMake, or there with: cc -std=c99 -O2 -Iinclude src/*.c your_app.c -lm")
