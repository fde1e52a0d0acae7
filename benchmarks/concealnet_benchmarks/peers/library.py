"""Opens a peer's shared library."""

import ctypes
import ctypes.util
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from concealnet.errors import InputError

from ..harness.call import UnavailableError

Signatures = Mapping[str, tuple[Any, Sequence[Any]]]  # each function's result type and argument types


def open_library(name: str, path: Path | None, signatures: Signatures) -> ctypes.CDLL:
    """The library at `path`, where a fault is the user's to mend; or else the system's, which may be missing."""
    location = str(path.absolute()) if path else ctypes.util.find_library(name)
    if location is None:
        raise UnavailableError(f"lib{name} is not installed; give one with --lib{name}")
    try:
        library = ctypes.CDLL(location)
        for function, (result, arguments) in signatures.items():
            getattr(library, function).restype, getattr(library, function).argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise (InputError if path else UnavailableError)(f"cannot use lib{name}: {error}") from None
    return library
