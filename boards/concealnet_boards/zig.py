"""The C compiler in the ziglang wheel, which builds for any target on any machine."""

import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from concealnet.errors import MissingExtraError

from .tools import BoardError


def is_installed() -> bool:
    return find_spec("ziglang") is not None


def compiler(target: str) -> list[str]:
    """The start of a command that takes a C compiler's arguments."""
    if not is_installed():
        raise MissingExtraError("compiling for another processor", "boards")
    return [sys.executable, "-m", "ziglang", "cc", "-target", target]


def compile_library(compiler: Sequence[str], library: Path, options: Sequence[str]) -> None:
    """`library` holds the generated include/ and src/."""
    command = [*compiler, "-O2", "-s", "-Iinclude", *sorted(map(str, library.glob("src/*.c"))), *options]
    result = subprocess.run(command, cwd=library, capture_output=True, text=True)
    if result.returncode:
        raise BoardError(f"zig could not compile the library: {' '.join(result.stderr.split())[-300:]}")
