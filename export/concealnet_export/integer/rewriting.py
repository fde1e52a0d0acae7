"""Rewrites chosen operators of a float graph in integers, following TFLite's quantization specification.

The converter's own quantizer gives a state different scales on its way in and out, and cannot be told which part of a
graph to leave in float.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from concealnet.nn.cell import NEXT

from ..flatbuffer import Graph, Operator
from .calibration import Scale

# What TFLite and Ethos-U both run in integers, with each operator's version for 8 and for 16 bits.
VERSIONS = {
    "ADD": (2, 4),
    "CONCATENATION": (2, 3),
    "FULLY_CONNECTED": (4, 7),
    "LOGISTIC": (2, 3),
    "MAXIMUM": (2, 4),
    "MINIMUM": (2, 4),
    "MUL": (3, 4),
    "RELU": (2, 3),
    "RESHAPE": (1, 1),
    "STRIDED_SLICE": (2, 2),
    "SUB": (2, 5),
    "TANH": (2, 3),
    "TRANSPOSE": (2, 5),
}
_DEQUANTIZE_VERSIONS = (2, 3)
_MOVES = ("RESHAPE", "STRIDED_SLICE", "TRANSPOSE")  # their output has their input's scale
_JOINS = ("CONCATENATION", "MAXIMUM", "MINIMUM")  # their inputs have their output's scale
_FIXED_SCALES = {
    ("LOGISTIC", 8): Scale(1 / 256, -128),
    ("TANH", 8): Scale(1 / 128, 0),
    ("LOGISTIC", 16): Scale(1 / 32768, 0),
    ("TANH", 16): Scale(1 / 32768, 0),
}
_BIAS_LIMIT = 2**30


def integer_graph(float_graph: bytes, scales: Mapping[int, Scale], chosen: Collection[int], bits: int) -> bytes:
    """If every operator is `chosen`, inputs and outputs are integers, and each state has one scale on both sides.

    Otherwise they are all float.
    """
    graph = Graph(float_graph)
    rewriter, whole = _Rewriter(graph, scales, bits), len(chosen) == len(graph.operators)
    if whole:
        graph.inputs = {name: rewriter.result(tensor, scales[tensor]) for name, tensor in graph.inputs.items()}
    for index, operator in enumerate(graph.operators):
        (rewriter.in_integers if index in chosen else rewriter.in_floats)(operator)
    for name, tensor in graph.outputs.items():
        is_state = name.startswith(NEXT) and name.removeprefix(NEXT) in graph.inputs
        scale = rewriter.scale_of[graph.inputs[name.removeprefix(NEXT)]] if whole and is_state else None
        graph.outputs[name] = rewriter.integers(tensor, scale) if whole else rewriter.floats(tensor)
    graph.operators = rewriter.operators
    return graph.packed()


class _Rewriter:
    """Is given the operators in order, and puts a conversion wherever one needs a tensor in another form."""

    def __init__(self, graph: Graph, scales: Mapping[int, Scale], bits: int) -> None:
        self.operators: list[Operator] = []
        self.scale_of: dict[int, Scale] = {}  # of the new tensors
        self._graph, self._scales, self._bits = graph, scales, bits
        self._type: Any = np.dtype(f"int{bits}")
        self._replaced: dict[int, int] = {}  # tensors that are now made as integers
        self._converted: dict[tuple[int, Scale | None], int] = {}
        self._kernels: dict[tuple[int, bytes], int] = {}

    def in_floats(self, operator: Operator) -> None:
        operator.inputs = [self.floats(tensor) for tensor in operator.inputs]
        self.operators.append(operator)

    def in_integers(self, operator: Operator) -> None:
        graph, kind, (output,) = self._graph, self._graph.kind(operator), operator.outputs
        scale = _FIXED_SCALES.get((kind, self._bits), self._scales[output])
        if kind == "FULLY_CONNECTED":
            operator.inputs = self._product_inputs(operator)
        else:
            needed = scale if kind in _JOINS else None
            operator.inputs = [self.integers(one, needed) if graph.is_float(one) else one for one in operator.inputs]
        if kind in ("ADD", "SUB"):
            operator.builtinOptions.potScaleInt16 = False
        operator.outputs = [self.result(output, self.scale_of[operator.inputs[0]] if kind in _MOVES else scale)]
        graph.set_kind(operator, kind, VERSIONS[kind][self._bits == 16])
        self.operators.append(operator)
        if kind == "FULLY_CONNECTED" and len(graph.shape(output)) > 2:  # tflite-runtime 2.14 gets those wrong.
            self.operators.append(graph.flatten_output(operator, self._new(output, scale)))

    def result(self, tensor: int, scale: Scale) -> int:
        self._replaced[tensor] = self._new(tensor, scale)
        return self._replaced[tensor]

    def floats(self, tensor: int) -> int:
        if tensor in self._replaced and (tensor, None) not in self._converted:
            version = _DEQUANTIZE_VERSIONS[self._bits == 16]
            self.operators.append(self._graph.new_operator("DEQUANTIZE", version, self._replaced[tensor], tensor))
            self._converted[tensor, None] = tensor
        return tensor

    def integers(self, tensor: int, scale: Scale | None = None) -> int:
        """At `scale`, or else at whichever it has."""
        source, values = self._replaced.get(tensor, tensor), self._graph.constant(tensor)
        if source != tensor and scale in (None, self.scale_of[source]):
            return source
        if values is not None:
            scale = scale or Scale.spanning(float(values.min()), float(values.max()), self._bits)
            limits = np.iinfo(self._type)
            return self._new(
                tensor, scale, (np.rint(values / scale.step) + scale.zero_point).clip(limits.min, limits.max)
            )
        scale = scale or self._scales[tensor]
        if (tensor, scale) not in self._converted:
            self._converted[tensor, scale] = self._new(tensor, scale)
            self.operators.append(self._graph.new_operator("QUANTIZE", 2, source, self._converted[tensor, scale]))
        return self._converted[tensor, scale]

    def _product_inputs(self, operator: Operator) -> list[int]:
        """The kernel has a scale for each output."""
        graph, (_, kernel, bias) = self._graph, operator.inputs
        source, values = self.integers(operator.inputs[0]), graph.kernel(operator)
        assert values is not None
        source_step, offsets = self.scale_of[source].step, graph.constant(bias) if bias >= 0 else None
        steps = np.maximum(np.abs(values).max(axis=1), np.abs(values).max() * 1e-3 + 1e-12) / 127
        if offsets is not None:
            steps = np.maximum(steps, np.abs(offsets) / source_step / _BIAS_LIMIT)
            dtype = np.int32 if self._bits == 8 else np.int64
            bias = graph.add_tensor(bias, dtype, np.rint(offsets / (steps * source_step)), steps * source_step)
        key = kernel, steps.tobytes()
        if key not in self._kernels:
            self._kernels[key] = graph.add_tensor(kernel, np.int8, np.rint(values / steps[:, None]), steps)
        return [source, self._kernels[key], bias]

    def _new(self, like: int, scale: Scale, values: Any = None) -> int:
        tensor = self._graph.add_tensor(like, self._type, values, [scale.step], scale.zero_point)
        self.scale_of[tensor] = scale
        return tensor
