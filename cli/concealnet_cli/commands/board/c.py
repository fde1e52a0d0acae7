"""concealnet board c"""

import argparse

from concealnet.dsp.pcm import SAMPLE_RATES

from ...options import Subparsers, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "c",
        help="write a C library that needs only libm",
        description="Writes a model and the stream around it as C99 source, with a header and a CMakeLists.txt.",
    )
    parser.add_argument(
        "--model",
        nargs="+",
        action="extend",
        help="a concealer, an emotion model or one of each, by shipped name or folder (default: default)",
    )
    parser.add_argument(
        "--rate",
        nargs="+",
        action="extend",
        type=int,
        choices=SAMPLE_RATES,
        metavar="HZ",
        help="the sample rates that streams may have; fewer make the library smaller (default: all)",
    )
    add_output(parser, "the folder to write")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet_data.outputs import new_folder
    from concealnet_export.c.library import HEADER, by_kind, library_files, write_files

    with new_folder(args.output, HEADER, args.force) as folder:
        write_files(folder, library_files(*by_kind(args.model or ["default"]), args.rate or SAMPLE_RATES))
    print(f"Wrote {args.output}. Build it with CMake, or there with: cc -std=c99 -O2 -Iinclude src/*.c your_app.c -lm")
