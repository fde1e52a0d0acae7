"""Finds how much of each graph can be computed in integers, by trying it in closed loop."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from concealnet.nn.backends.litert import open_interpreter
from concealnet.nn.cell import Entry, Weights
from concealnet.nn.ops import Array

from ..flatbuffer import Graph
from ..tflite import float32_graph, learned_products
from .calibration import Extremes, tensor_extremes, tensor_scales
from .micro_ops import MICRO, REPLACED_OPERATORS
from .rewriting import VERSIONS, integer_graph

# A logarithm or a quotient needs more range than integers have, and a place in a table more precision.
_DEMANDING = ("LOG", "DIV", "SQRT", "RSQRT", "GATHER")
_WORTH_MOVING = 1024  # multiplications

Graphs = Mapping[str, bytes]  # by entry point
Check = Callable[[Graphs], bool]


@dataclass(frozen=True)
class Calibrated:
    """One entry point's float graph."""

    entry: Entry
    content: bytes
    graph: Graph
    extremes: Extremes
    learned: frozenset[int]  # kernels

    @classmethod
    def of(cls, entry: Entry, weights: Weights, float_graph: bytes, calls: Sequence[Sequence[Array]]) -> "Calibrated":
        graph = Graph(float_graph)
        if REPLACED_OPERATORS.intersection(map(graph.kind, graph.operators)):
            float_graph = float32_graph(entry, weights, MICRO)
            graph = Graph(float_graph)
        learned = frozenset(tensor for tensor, _, _ in learned_products(graph, weights))
        return cls(entry, float_graph, graph, tensor_extremes(float_graph, entry, calls), learned)

    def multiplications(self, operators: Iterable[int]) -> Counter[int]:
        """By constant kernel."""
        counts: Counter[int] = Counter()
        for operator in (self.graph.operators[index] for index in operators):
            if (kernel := self.graph.kernel(operator)) is not None:
                counts[operator.inputs[1]] += self.graph.size(operator.outputs[0]) * kernel.shape[1]
        return counts

    def candidates(self) -> list[int]:
        """The kernels worth trying, from the most work to the least. Fixed ones that compute features are not."""
        graph, demanding = self.graph, set[int]()
        for operator in reversed(graph.operators):
            if graph.kind(operator) in _DEMANDING or demanding.intersection(operator.outputs):
                demanding.update(operator.inputs)
        return [
            kernel
            for kernel, work in self.multiplications(range(len(graph.operators))).most_common()
            if kernel in self.learned or (kernel not in demanding and work >= _WORTH_MOVING)
        ]

    def can_be_integer(self, index: int) -> bool:
        graph, operator = self.graph, self.graph.operators[index]
        if graph.kind(operator) == "FULLY_CONNECTED":
            return graph.kernel(operator) is not None
        return graph.kind(operator) in VERSIONS and graph.is_float(operator.outputs[0])

    def around(self, kernels: Collection[int]) -> set[int]:
        """The products with `kernels`, and whatever lies on an unbroken integer path from one of them to another."""
        graph = self.graph
        products, links = set(), {}
        for index, operator in enumerate(graph.operators):
            if self.can_be_integer(index):
                if graph.kind(operator) != "FULLY_CONNECTED":
                    links[index] = operator
                elif operator.inputs[1] in kernels:
                    products.add(index)
        after = {graph.operators[index].outputs[0] for index in products}
        before = {graph.operators[index].inputs[0] for index in products}
        for operator in links.values():
            if after.intersection(operator.inputs):
                after.add(operator.outputs[0])
        for operator in reversed(links.values()):
            if operator.outputs[0] in before:
                before.update(operator.inputs)
        return products | {index for index, operator in links.items() if operator.outputs[0] in after & before}


def integer_graphs(
    calibrated: Mapping[str, Calibrated], bits: int, agrees: Check, loses_little: Check
) -> tuple[Graphs, dict[str, Any]]:
    """Also returns what the manifest says of each graph.

    Tries the whole graphs, then all learned matrices together, then each remaining matrix, and keeps
    each attempt that still `agrees`. A single matrix gains little, so it also has to lose little.
    """
    everything = {name: set(range(len(one.graph.operators))) for name, one in calibrated.items()}
    scales = {name: tensor_scales(one.graph, one.extremes, bits) for name, one in calibrated.items()}
    graphs = {name: one.content for name, one in calibrated.items()}
    chosen: dict[str, set[int]] = {name: set() for name in calibrated}

    def kept(attempt: Mapping[str, set[int]], *checks: Check) -> bool:
        made = {name: integer_graph(calibrated[name].content, scales[name], attempt[name], bits) for name in attempt}
        if not all(check(graphs | made) for check in (agrees, *checks)):
            return False
        graphs.update(made)
        chosen.update(attempt)
        return True

    possible = all(all(map(one.can_be_integer, everything[name])) for name, one in calibrated.items())
    if not (possible and kept(everything)):
        kernels: defaultdict[str, frozenset[int]] = defaultdict(frozenset)
        for name, one in calibrated.items():
            if one.learned and kept({name: one.around(one.learned)}):
                kernels[name] = one.learned
        for name, one in calibrated.items():
            for kernel in one.candidates():
                if kernel not in kernels[name] and kept({name: one.around(kernels[name] | {kernel})}, loses_little):
                    kernels[name] |= {kernel}
    return graphs, {name: _describe(one, chosen[name], graphs[name]) for name, one in calibrated.items()}


def _describe(calibrated: Calibrated, chosen: Collection[int], content: bytes) -> dict[str, Any]:
    graph, entry, everything = calibrated.graph, calibrated.entry, range(len(calibrated.graph.operators))
    in_float = Counter(graph.kind(graph.operators[index]) for index in everything if index not in chosen)
    description: dict[str, Any] = {
        "integer_operators": len(chosen),
        "float_operators": dict(sorted(in_float.items())),
        "integer_multiplications": calibrated.multiplications(chosen).total(),
        "float_multiplications": calibrated.multiplications(set(everything).difference(chosen)).total(),
    }
    if not in_float:
        _, inputs, outputs = open_interpreter(content, entry)
        description["scale_and_zero_point"] = {
            name: list(tensor["quantization"])
            for name, tensor in zip((*entry.inputs, *entry.outputs), (*inputs, *outputs), strict=True)
        }
    return description
