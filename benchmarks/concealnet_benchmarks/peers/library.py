"""Finds a peer's shared library."""

import ctypes
import ctypes.util
from pathlib import Path

from concealnet.errors import InputError

from ..harness.call import UnavailableError


def library_location(name: str, path: Path | None, function: str) -> str:
    """`path`, where a fault is the user's to mend, or else the system's library. It must have `function`."""
    location = str(path.absolute()) if path else ctypes.util.find_library(name)
    if location is None:
        raise UnavailableError(f"lib{name} is not installed; give one with --lib{name}")
    try:
        getattr(ctypes.CDLL(location), function)
    except (OSError, AttributeError) as error:
        raise (InputError if path else UnavailableError)(f"cannot use lib{name}: {error}") from None
    return location
