"""Runs a shipped model on the C library that was generated from it when the package was built."""

import ctypes
import hashlib
import json
import threading
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate, pairwise
from math import prod
from pathlib import Path

import numpy as np

from ..cell import Shape
from ..folder import WEIGHTS_FILE, ModelFolder
from ..ops import Array

LIBRARIES = Path(__file__).parents[2] / "native"
_INTERFACE = 1  # Raise it when Python and the library change how they talk, so that an old build is passed over.
_ALIGNMENT_FLOATS = 16
_ROUTINE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def library_name(folder: ModelFolder) -> str:
    """A digest of all that a library is generated from, so that no other weights or settings can run on it."""
    manifest = folder.manifest
    made_from = [_INTERFACE, manifest["cell"], manifest["config"], manifest["stream"], manifest["files"][WEIGHTS_FILE]]
    return f"{manifest['cell']}-{hashlib.sha256(json.dumps(made_from, sort_keys=True).encode()).hexdigest()[:24]}.so"


def has_library(folder: ModelFolder) -> bool:
    """False too for one that does not load, as after copying an install to another kind of machine."""
    try:
        _opened(LIBRARIES / library_name(folder))
    except OSError:
        return False
    return True


class NativeGraph:
    """One entry point, for a batch of one. Each thread has its own tensors and scratch."""

    def __init__(
        self, routine: Callable[..., None], inputs: list[Shape], outputs: list[Shape], scratch_floats: int
    ) -> None:
        self._routine = routine
        self._inputs, self._outputs, self._scratch_floats = inputs, outputs, scratch_floats
        self._local = threading.local()

    def __call__(self, *inputs: Array) -> list[Array]:
        if not (ready := getattr(self._local, "ready", None)):
            ready = self._local.ready = self._allocate()
        given, made, pointers, scratch = ready
        for tensor, values in zip(given, inputs, strict=True):
            tensor[...] = values
        self._routine(scratch, pointers)
        return [tensor.copy() for tensor in made]

    def _allocate(self) -> tuple[list[Array], list[Array], object, int]:
        shapes = [*self._inputs, *self._outputs, (self._scratch_floats,)]
        sizes = [-(-prod(shape) // _ALIGNMENT_FLOATS) * _ALIGNMENT_FLOATS for shape in shapes]
        memory = np.zeros(sum(sizes) + 2 * _ALIGNMENT_FLOATS, np.float32)  # Routines read a little past their tensors.
        edges = pairwise(accumulate(sizes, initial=-memory.ctypes.data // 4 % _ALIGNMENT_FLOATS))
        *tensors, scratch = (memory[a:b][: prod(s)].reshape(s) for (a, b), s in zip(edges, shapes, strict=True))
        pointers = (ctypes.c_void_p * len(tensors))(*(tensor.ctypes.data for tensor in tensors))
        return tensors[: len(self._inputs)], tensors[len(self._inputs) :], pointers, scratch.ctypes.data


class NativeGraphs(dict[str, NativeGraph]):
    """By entry point. `library` also holds a whole stream, with the manifest's `stream_settings`."""

    def __init__(self, folder: ModelFolder) -> None:
        self.library, self.stream_settings = _opened(LIBRARIES / library_name(folder)), dict(folder.manifest["stream"])
        layout, kernels = json.loads(self.library.concealnet_graph_layout()), self.library.concealnet_kernels()
        for index, (entry, (outputs, scratch_floats)) in enumerate(layout.items()):
            inputs = [(1, *shape) for shape in folder.cell.entries[entry].inputs.values()]
            routine = partial(_ROUTINE(self.library.concealnet_graph(index)), kernels)
            self[entry] = NativeGraph(routine, inputs, outputs, scratch_floats)


@cache
def _opened(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    library.concealnet_graph_layout.restype = library.concealnet_vectors.restype = ctypes.c_char_p
    library.concealnet_graph.restype = library.concealnet_kernels.restype = ctypes.c_void_p
    return library
