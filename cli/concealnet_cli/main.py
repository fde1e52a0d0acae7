"""Parses the command line, runs one command, and turns a user's mistake into one line."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

import concealnet
from concealnet.errors import ConcealNetError, MissingExtraError

from . import commands
from .discovery import register_modules


def build_parser(command: str | None = None) -> argparse.ArgumentParser:
    """Each module in `commands` has `register(subparsers)`, which sets `run` and the `extra` that it needs.

    Those modules import their libraries inside `run`, so that `--help` is quick and works on a bare install.
    If `command` names one, the others are not imported.
    """
    parser = argparse.ArgumentParser(prog="concealnet", description="Hides lost packets in speech.")
    parser.add_argument("--version", action="version", version=concealnet.__version__)
    parser.set_defaults(extra="cli")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    register_modules(commands.__name__, subparsers, command)
    return parser


def run_as_program() -> int:
    # Leaving by an exception lets a command remove what it has half written.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name need not fit the terminal's encoding.
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    argv = sys.argv[1:] if argv is None else argv
    args = build_parser(argv[0] if argv else None).parse_args(argv)
    try:
        return int(args.run(args) or 0)
    except ModuleNotFoundError as error:
        message = f"{error.name} is missing: {MissingExtraError('this command', args.extra)}"
    except ConcealNetError as error:
        message = str(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails again.
        return 141
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "ran out of memory"
    except KeyboardInterrupt:
        return 130
    print(f"concealnet {args.command}: {message}", file=sys.stderr)
    return 1
