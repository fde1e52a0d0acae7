"""A model's generated functions, and the tables by which its scheduler finds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from math import prod

from concealnet.nn.backends import Run
from concealnet.nn.cell import Shape
from concealnet.nn.folder import ModelFolder
from concealnet.nn.ops import Array

from .compiler.lowering import Module
from .compiler.tracing import TRACING, Learned, Node, call

ops = TRACING


@dataclass
class Program:
    """`routines` and each of `rates` are initialisers of the structs in source/concealer.h or source/emotion.h."""

    folder: ModelFolder
    prefix: str
    external_graphs: bool
    module: Module
    sizes: dict[str, int] = field(default_factory=dict)  # macros
    routines: dict[str, str] = field(default_factory=dict)
    rates: list[dict[str, int | str]] = field(default_factory=list)
    common: list[str] = field(default_factory=list)  # the functions that every lost packet may need
    graphs: dict[str, list[Shape]] = field(default_factory=dict)  # those in use, with their outputs' shapes

    def graph(self, entry: str) -> Run:
        """Compiles one of the cell's entry points at its first use."""
        spec = self.folder.cell.entries[entry]
        name = f"{self.prefix}_graph_{entry}" if self.external_graphs else f"graph_{entry}"
        if entry not in self.graphs:
            weights = {key: values.view(Learned) for key, values in self.folder.weights().items()}
            function, inputs = partial(spec.function, ops, weights), {k: (1, *v) for k, v in spec.inputs.items()}
            if self.external_graphs:
                self.graphs[entry] = [out.shape for out in function(*(Node("input", (), s) for s in inputs.values()))]
            else:
                self.graphs[entry] = self.module.add(name, function, inputs, in_place=False)
        return call(name, self.graphs[entry])

    def outputs_of(self, entry: str) -> list[Shape]:
        """Without their batch axis."""
        self.graph(entry)
        return [shape[1:] for shape in self.graphs[entry]]

    def routine(self, name: str, function: Callable[..., Sequence[Array]], **floats: int) -> list[int]:
        """Each input is one row of so many floats. Returns the outputs' sizes."""
        self.routines[name] = f"routine_{name}"
        shapes = self.module.add(self.routines[name], function, {key: (1, n) for key, n in floats.items()})
        return list(map(prod, shapes))

    def rate_routine(self, name: str, function: Callable[..., Sequence[Array]], **floats: int) -> None:
        """The same, for the last of `rates`."""
        rate = self.rates[-1]
        rate[name] = compiled = f"{name}_{rate['hertz']}"
        self.module.add(compiled, function, {key: (1, n) for key, n in floats.items()})

    def scratch_floats(self, wanted: Callable[[str], bool] = bool) -> int:
        """The most that any `wanted` routine needs at the last of `rates`."""
        named = [*self.routines.items(), *self.rates[-1].items()]
        return max(self.module.scratch_floats[to] for name, to in named if isinstance(to, str) and wanted(name))


def packed(tensors: Sequence[Array]) -> Array:
    return ops.concat([ops.reshape(tensor, (1, -1)) for tensor in tensors])


def unpacked(row: Array, shapes: Sequence[Shape]) -> list[Array]:
    stops = accumulate(map(prod, shapes))
    return [ops.reshape(row[:, end - prod(shape) : end], (1, *shape)) for end, shape in zip(stops, shapes, strict=True)]
