"""What a cell is: named weights, and entry points that map named tensors to named tensors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from .ops import Array, Ops

Shape = tuple[int, ...]
Weights = Mapping[str, Array]

FRAME_SAMPLES = 100
NEXT = "next_"


@dataclass(frozen=True)
class Entry:
    """One graph: `function(ops, weights, *inputs)` returns the outputs in order.

    Every tensor is float32, and has a batch axis in front of the shape given here. An input `x` with an output
    `next_x` is state: it starts as zeros, and the caller feeds it back.
    """

    function: Callable[..., tuple[Array, ...]]
    inputs: Mapping[str, Shape]
    outputs: tuple[str, ...]

    @cached_property
    def state(self) -> tuple[str, ...]:
        return tuple(name for name in self.inputs if NEXT + name in self.outputs)


@dataclass(frozen=True)
class Cell:
    weights: Mapping[str, Shape]
    entries: Mapping[str, Entry]


def dense(weights: Weights, name: str, x: Array) -> Array:
    return x @ weights[name + ".kernel"] + weights[name + ".bias"]


def dense_shapes(name: str, inputs: int, outputs: int) -> dict[str, Shape]:
    return {name + ".kernel": (inputs, outputs), name + ".bias": (outputs,)}


def lstm(ops: Ops, weights: Weights, name: str, x: Array, hidden: Array, memory: Array) -> tuple[Array, Array]:
    """One LSTM step. Input and state have a kernel each, so that quantization gives each its own scale."""
    units = hidden.shape[-1]
    drive = dense(weights, name, x) + hidden @ weights[name + ".recurrent"]
    gates = ops.sigmoid(drive[:, : 3 * units])
    memory = gates[:, :units] * memory + gates[:, units : 2 * units] * ops.tanh(drive[:, 3 * units :])
    return gates[:, 2 * units :] * ops.tanh(memory), memory


def lstm_shapes(name: str, inputs: int, units: int) -> dict[str, Shape]:
    return {**dense_shapes(name, inputs, 4 * units), name + ".recurrent": (units, 4 * units)}
