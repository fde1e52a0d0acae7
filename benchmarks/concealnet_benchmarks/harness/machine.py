"""The machine that a benchmark runs on, and processes that use one of its cores each."""

import multiprocessing
import os
import platform
import re
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from concealnet.nn.backends.onnx import import_onnxruntime

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def describe_machine() -> str:
    named = re.search(r"^(?:model name|Model)\s*: (.+)$", _proc_file("cpuinfo"), re.MULTILINE)
    processor = named[1] if named else platform.processor() or platform.machine()
    return f"{processor}, {platform.system()}, Python {platform.python_version()}, numpy {np.__version__}"


def resident_megabytes() -> float | None:
    """This process's memory now. None off Linux."""
    return megabytes_in(_proc_file("self/status"), "VmRSS")


def megabytes_in(status: str, field: str) -> float | None:
    """One figure of a process's status, as Linux prints it."""
    found = re.search(rf"^{field}:\s*(\d+) kB", status, re.MULTILINE)
    return int(found[1]) * 1024 / 1e6 if found else None


@contextmanager
def one_thread_environment() -> Iterator[None]:
    """Keeps numpy to one thread in the processes that start meanwhile."""
    saved = {name: os.environ[name] for name in _THREAD_LIMITS if name in os.environ}
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))  # Read when numpy is imported, so before any initializer.
    try:
        yield
    finally:
        for name in _THREAD_LIMITS:
            del os.environ[name]
        os.environ.update(saved)


@contextmanager
def fresh_processes(count: int | None) -> Iterator[ProcessPoolExecutor]:
    """New interpreters of one thread, one for each core by default."""
    with one_thread_environment():
        # Ctrl-C ends the workers without a traceback each.
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_on_interrupt)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def one_thread_session(graph: str | bytes) -> Any:
    """An onnxruntime session for a metric's network."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _end_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _proc_file(name: str) -> str:
    path = Path("/proc") / name
    return path.read_text() if path.is_file() else ""
