"""concealnet board: one module for each kind of device, with `register(subparsers)` like any command."""

import argparse

from concealnet.dsp.pcm import SAMPLE_RATES

from ...discovery import register_modules
from ...options import Subparsers, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("board", help="put a model in C, a phone, a browser, a Raspberry Pi or an NPU")
    boards = parser.add_subparsers(dest="board", metavar="BOARD", required=True)
    register_modules(__name__, boards)


def add_library_options(parser: argparse.ArgumentParser, default_models: str) -> None:
    """For the commands that write the C library, alone or under another language."""
    parser.add_argument(
        "--model",
        nargs="+",
        action="extend",
        default=[],
        help=f"a concealer, an emotion model or one of each, by shipped name or folder (default: {default_models})",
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
