"""concealnet bench: one module for each benchmark, with `register(subparsers)` like any command."""

import argparse
from pathlib import Path

from ...discovery import register_modules
from ...options import Subparsers


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("bench", help="measure speed and quality on this machine")
    benchmarks = parser.add_subparsers(dest="benchmark", metavar="BENCHMARK", required=True)
    register_modules(__name__, benchmarks)


def add_libopus(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--libopus", type=Path, help="a libopus built with deep PLC (default: the system's)")
