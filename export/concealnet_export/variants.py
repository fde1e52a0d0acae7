"""Every format and precision that a model is exported in."""

from functools import cached_property, partial
from typing import Any

from concealnet.nn.folder import ModelFolder

from . import onnx, tflite
from .integer.partition import Calibrated, Graphs, integer_graphs
from .verification import Verifier

_FROM_FLOAT = {
    ("litert", "int8"): tflite.int8_graph,
    ("litert", "float16"): tflite.float16_graph,
    ("onnx", "int8"): onnx.int8_graph,
}
_ACTIVATION_BITS = {"full-int8": 8, "16x8": 16}
_QUANTIZATION = {
    "int8": "dynamic: learned matrices are int8; inputs, outputs and state are float32",
    "float32": "none",
    "float16": "learned matrices are stored as float16, and computed with as float32",
    "full-int8": "static: int8 weights and activations, apart from any float_operators",
    "16x8": "static: int8 weights and int16 activations, apart from any float_operators",
}
VARIANTS = (*(("litert", precision) for precision in _QUANTIZATION), ("onnx", "int8"), ("onnx", "float32"))


class Converter:
    """Traces and calibrates once, however many variants are asked for."""

    def __init__(self, source: ModelFolder, verifier: Verifier) -> None:
        self._entries, self._weights, self._verifier = source.cell.entries, source.weights(), verifier
        self._floats: dict[str, Graphs] = {}

    def variant(self, backend: str, precision: str) -> tuple[Graphs, dict[str, Any]]:
        """Each entry point's graph, and what the manifest says of them."""
        graphs, description = self._float_graphs(backend), dict[str, Any](quantization=_QUANTIZATION[precision])
        if precision in _ACTIVATION_BITS:
            checks = (partial(one, backend, precision) for one in (self._verifier.agrees, self._verifier.loses_little))
            graphs, description["parts"] = integer_graphs(self._calibrated, _ACTIVATION_BITS[precision], *checks)
        elif convert := _FROM_FLOAT.get((backend, precision)):
            graphs = {name: convert(graph, self._weights) for name, graph in graphs.items()}
        return graphs, description

    def _float_graphs(self, backend: str) -> Graphs:
        if backend not in self._floats:
            convert = tflite.float32_graph if backend == "litert" else onnx.float32_graph
            self._floats[backend] = {name: convert(entry, self._weights) for name, entry in self._entries.items()}
        return self._floats[backend]

    @cached_property
    def _calibrated(self) -> dict[str, Calibrated]:
        calls, floats = self._verifier.calls(), self._float_graphs("litert")
        return {
            name: Calibrated.of(entry, self._weights, floats[name], calls[name])
            for name, entry in self._entries.items()
        }
