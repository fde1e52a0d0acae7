"""Keeps LiteRT's one line about its delegate off a command's stderr."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from concealnet.errors import ConcealNetError
from concealnet.nn.backends.litert import interpreter_module
from concealnet.nn.folder import SHIPPED

_STDERR = 2


@cache
def skip_litert_banner() -> None:
    """LiteRT has no setting for it, but prints it only once, so this lets that happen unseen.

    It mutes the whole process for a moment: call it before any thread starts, and never from a library.
    """
    with suppress(ConcealNetError, OSError, ValueError), Path(os.devnull).open("wb") as nowhere:
        saved = os.dup(_STDERR)
        try:
            os.dup2(nowhere.fileno(), _STDERR)
            graph = (SHIPPED / "default" / "step.int8.tflite").read_bytes()
            interpreter_module().Interpreter(model_content=graph, num_threads=1).allocate_tensors()
        finally:
            os.dup2(saved, _STDERR)
            os.close(saved)
