"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from concealnet.nn.backends import BACKENDS

if TYPE_CHECKING:
    Subparsers: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Subparsers = Any


def natural(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number from {least} up, not {text!r}")
    return int(text)


def count(text: str) -> int:
    return natural(text, least=1)


def add_model(parser: argparse.ArgumentParser, default: str = "default") -> None:
    parser.add_argument("--model", default=default, help="a shipped name or a model folder (default: %(default)s)")
    parser.add_argument("--backend", choices=("auto", *BACKENDS), default="auto", help="default: the fastest installed")


def add_output(parser: argparse.ArgumentParser, help_text: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", type=Path, required=required, help=help_text)
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
