"""Runs a cell's entry points in C or on numpy, LiteRT or onnxruntime, behind one interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...errors import ConcealNetError, InputError, MissingExtraError, ModelError
from ..cell import Cell, Weights
from ..folder import ModelFolder
from ..ops import NUMPY, Array
from . import litert, native, onnx
from .accelerator import Accelerator, Placement

# Takes an entry's inputs in order, and returns its outputs in order. Keeps no state; any thread may call it.
Run = Callable[..., Sequence[Array]]

BACKENDS = ("native", "litert", "onnx", "numpy")  # fastest first
GRAPH_FORMATS = {"litert": "tflite", "onnx": "onnx"}
PRECISIONS = ("int8", "float32", "float16", "full-int8", "16x8")  # in order of preference on a CPU
_LOADERS = {"litert": litert.load_graph, "onnx": onnx.load_graph}


@dataclass(frozen=True)
class Engine:
    cell: Cell
    backend: str
    precision: str
    run: Mapping[str, Run]
    placement: Mapping[str, Placement] = field(default_factory=dict)  # by entry point, if there is an accelerator

    def initial_state(self, entry: str) -> list[Array]:
        spec = self.cell.entries[entry]
        return [np.zeros((1, *spec.inputs[name]), np.float32) for name in spec.state]


def numpy_engine(cell: Cell, weights: Weights) -> Engine:
    run = {name: partial(entry.function, NUMPY, weights) for name, entry in cell.entries.items()}
    return Engine(cell, "numpy", "float32", run)


def graph_engine(
    cell: Cell, backend: str, precision: str, graphs: Mapping[str, bytes], accelerator: Accelerator | None = None
) -> Engine:
    """`graphs` holds one file's content for each entry point."""
    run, placements = {}, {}
    for name, entry in cell.entries.items():
        try:
            run[name], placement = _LOADERS[backend](graphs[name], entry, accelerator)
        except ConcealNetError:
            raise
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(f"{backend} cannot load the {precision} graph of {name!r}: {error}") from error
        if placement:
            if not placement.accelerated:
                raise ModelError(
                    f"{placement.accelerator} takes no operator of the {precision} graph of {name!r}; "
                    "try another precision"
                )
            placements[name] = placement
    return Engine(cell, backend, precision, run, placements)


def graph_name(backend: str, precision: str) -> str:
    """A variant's key among a manifest's graphs."""
    return f"{GRAPH_FORMATS[backend]}-{precision}"


def precisions_in(folder: ModelFolder, backend: str) -> list[str]:
    """What `folder` can run on `backend`, in order of preference."""
    if backend == "numpy":
        return ["float32"]
    if backend == "native":
        return ["int8"] if native.has_library(folder) else []
    return [name for name in PRECISIONS if graph_name(backend, name) in folder.manifest["graphs"]]


def precisions_within_tolerance(folder: ModelFolder, backend: str) -> list[str]:
    """Those that export did not find to lose too much. No other is picked unasked."""
    held = precisions_in(folder, backend)
    if backend not in GRAPH_FORMATS:
        return held
    return [name for name in held if folder.manifest["graphs"][graph_name(backend, name)].get("within_bounds", True)]


def graphs_in(folder: ModelFolder, backend: str, precision: str) -> dict[str, bytes]:
    """Each entry point's graph."""
    names = folder.manifest["graphs"][graph_name(backend, precision)]["files"]
    return {entry: folder.files[names[entry]] for entry in folder.cell.entries}


def open_engine(
    folder: ModelFolder, backend: str = "auto", precision: str | None = None, accelerator: Accelerator | None = None
) -> Engine:
    if backend not in ("auto", *BACKENDS):
        raise InputError(f"unknown backend {backend!r}; use auto, {', '.join(BACKENDS)}")
    if precision not in (None, *PRECISIONS):
        raise InputError(f"unknown precision {precision!r}; use {', '.join(PRECISIONS)}")
    if accelerator:
        if backend not in ("auto", accelerator.backend):
            raise InputError(f"{accelerator.name} needs the {accelerator.backend} backend, not {backend}")
        backend = accelerator.backend
    if backend == "auto":
        return _fastest_engine(folder, precision)
    precision = _chosen_precision(folder, backend, precision)
    if backend == "numpy":
        return numpy_engine(folder.cell, folder.weights())
    if backend == "native":
        return Engine(folder.cell, backend, precision, native.NativeGraphs(folder))
    return graph_engine(folder.cell, backend, precision, graphs_in(folder, backend, precision), accelerator)


def _chosen_precision(folder: ModelFolder, backend: str, asked: str | None) -> str:
    held = precisions_in(folder, backend)
    if backend == "native" and (not held or asked not in (None, *held)):
        raise ModelError(
            f"{folder.location} has no {asked + ' ' if asked else ''}native library. Only the shipped models have "
            "one, in int8, and only if the package was installed from a platform wheel or with a C compiler"
        )
    if not held or asked not in (None, *held):
        raise ModelError(
            f"{folder.location} has no {asked + ' ' if asked else ''}graph for {backend}; "
            "`concealnet export` writes every precision for litert, and int8 and float32 for onnx"
        )
    tolerable = precisions_within_tolerance(folder, backend)
    if not (asked or tolerable):
        raise ModelError(
            f"{folder.location}: each graph for {backend} loses more than the bounds allow; "
            f"ask for a precision ({', '.join(held)}) to use it anyway"
        )
    return asked or tolerable[0]


def _fastest_engine(folder: ModelFolder, precision: str | None) -> Engine:
    missing = None
    for backend in BACKENDS:
        if precision in precisions_in(folder, backend) if precision else precisions_within_tolerance(folder, backend):
            try:
                return open_engine(folder, backend, precision)
            except MissingExtraError as error:
                missing = missing or error
    raise missing or ModelError(f"{folder.location} has no {precision} graph; `concealnet export` writes one")
