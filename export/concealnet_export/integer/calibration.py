"""The range of each tensor of a float graph, over calls recorded in closed loop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from concealnet.nn.backends.litert import interpreter_module
from concealnet.nn.cell import NEXT, Entry
from concealnet.nn.ops import Array

from ..flatbuffer import Graph

# With 8 bits, clipping the extremes of a few calls costs less than coarser steps in all. With 16, room is cheap.
_CLIPPED_PERCENT = {8: 1.0, 16: 0.0}
_HEADROOM = {8: 1.0, 16: 2.0}
_SATURATED = {"LOGISTIC": 5.0, "TANH": 3.0}  # beyond these inputs, an 8-bit result hardly changes
_ROOM_BEFORE = {"STRIDED_SLICE": 1.0, "ADD": 1.3}  # a term may be cancelled in part by the other
_SMALLEST_RANGE = 1e-6


class Scale(NamedTuple):
    """A tensor's value is (integer - zero_point) * step."""

    step: float
    zero_point: int

    @classmethod
    def spanning(cls, low: float, high: float, bits: int) -> "Scale":
        low, high = min(low, 0.0), max(high, _SMALLEST_RANGE)
        if bits == 16:  # TFLite's 16-bit kernels have no zero point.
            return cls(max(-low, high) / 32767, 0)
        step = (high - low) / 255
        return cls(step, round(-128 - low / step))


Extremes = dict[int, Array]  # for each tensor, [calls, 2]: its lowest and highest value in each call


def tensor_extremes(float_graph: bytes, entry: Entry, calls: Sequence[Sequence[Array]]) -> Extremes:
    graph, module = Graph(float_graph), interpreter_module()
    interpreter = module.Interpreter(
        model_content=float_graph,
        experimental_op_resolver_type=module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    results = [tensor for operator in graph.operators for tensor in operator.outputs if graph.is_float(tensor)]
    tensors, seen = [*graph.inputs.values(), *results], []
    starts = np.cumsum([0, *map(graph.size, tensors[:-1])])
    for call in calls:
        for name, values in zip(entry.inputs, call, strict=True):
            interpreter.set_tensor(graph.inputs[name], values)
        interpreter.invoke()
        joined = np.concatenate([interpreter.get_tensor(tensor) for tensor in tensors], None)
        seen.append([np.minimum.reduceat(joined, starts), np.maximum.reduceat(joined, starts)])
    extremes = dict(zip(tensors, np.transpose(seen, (2, 0, 1)), strict=True))
    for name in entry.state:
        pair = graph.inputs[name], graph.outputs[NEXT + name]
        extremes |= dict.fromkeys(pair, np.concatenate([extremes[tensor] for tensor in pair]))
    return extremes


def tensor_scales(graph: Graph, extremes: Extremes, bits: int) -> dict[int, Scale]:
    scales = {}
    for tensor, seen in extremes.items():
        limit = _useful_limit(graph, tensor) if bits == 8 else np.inf
        low, high = np.percentile(seen * [-1, 1], 100 - _CLIPPED_PERCENT[bits], axis=0).clip(max=limit)
        scales[tensor] = Scale.spanning(float(-low * _HEADROOM[bits]), float(high * _HEADROOM[bits]), bits)
    return scales


def _useful_limit(graph: Graph, tensor: int) -> float:
    """Finite for a tensor that feeds nothing but saturating functions."""
    limits = [np.inf] if tensor in graph.outputs.values() else []
    for operator in (graph.operators[index] for index in graph.consumers[tensor]):
        kind = graph.kind(operator)
        if kind in _ROOM_BEFORE:
            limits.append(_ROOM_BEFORE[kind] * _useful_limit(graph, operator.outputs[0]))
        else:
            limits.append(_SATURATED.get(kind, np.inf))
    return max(limits, default=np.inf)
