"""Turns traced functions into C. Element-wise work is put off, and fused into the loop that needs its result."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import prod

import numpy as np

from concealnet.nn.cell import Shape
from concealnet.nn.ops import Array

from .expressions import Apply, Buffer, Expression, View, buffers_in, loop_nest, rearranged, views_in, whole
from .function import Function
from .kernels import KERNELS
from .tables import Tables
from .tracing import Node, shape_of


class Module:
    """The generated functions of one model, each a `Routine` of source/platform.h."""

    def __init__(self, prefix: str) -> None:
        self.tables = Tables(prefix)
        self.sources: list[str] = []
        self.loops: dict[str, None] = {}  # the sources of the vector loops, which are compiled like kernels
        self.scratch_floats: dict[str, int] = {}

    def add(
        self, name: str, function: Callable[..., Sequence[Array]], inputs: Mapping[str, Shape], in_place: bool = True
    ) -> list[Shape]:
        """Compiles `function` for inputs of these shapes, and returns its outputs' shapes.

        With `in_place`, a caller may give one array as both an input and an output, which costs copies.
        """
        given = [Node("input", (), shape, f"in_{tensor}") for tensor, shape in inputs.items()]
        outputs = list(function(*given))
        lowering = _Lowering(self, given, outputs, in_place)
        source, self.scratch_floats[name] = lowering.function.text(name, lowering.parameters)
        self.sources.append(source)
        self.loops |= dict.fromkeys(lowering.function.helpers)
        return [shape_of(output) for output in outputs]


class _Lowering:
    def __init__(self, module: Module, inputs: Sequence[Node], outputs: Sequence[Array], in_place: bool) -> None:
        self._module, self.function = module, Function(module.tables)
        self.parameters = [Buffer(node.detail, prod(node.shape)) for node in inputs]
        self._values: dict[Node, Expression] = {
            node: whole(buffer, node.shape) for node, buffer in zip(inputs, self.parameters, strict=True)
        }
        self._results: dict[Node, list[View]] = {}
        self._homes: dict[Node, View] = {}
        nodes = [node for node in _in_order(outputs) if node.op != "input"]
        reads = _reads(nodes, outputs)
        targets = [whole(Buffer(f"out{i}", prod(output.shape)), output.shape) for i, output in enumerate(outputs)]
        for output, target in zip(outputs, targets, strict=True):
            if not in_place:
                self._place(output, target)
        for node in reversed(nodes):
            self._place_parts(node)
        for node in nodes:
            value = self._lowered(node)
            shared = isinstance(value, Apply) and reads[node] > prod(node.shape)
            self._values[node] = self.function.copied(value, node.shape) if shared else value
        self._write(outputs, targets, in_place)

    def _place_parts(self, node: Node) -> None:
        if node.op != "concat":
            return
        home, start = self._homes.setdefault(node, self.function.temporary(node.shape)), 0
        for part in node.args:
            self._place(part, home[..., start : (start := start + part.shape[-1])])

    def _place(self, part: Array, slot: View) -> None:
        """A concatenation is built in the `slot` where it is wanted, and so needs no copy."""
        while isinstance(part, Node) and part.op == "reshape":
            part = part.args[0]
        if isinstance(part, Node) and part.op == "concat" and slot.is_contiguous():
            self._homes.setdefault(part, View(slot.buffer, slot.places.reshape(part.shape)))

    def _write(self, outputs: Sequence[Array], targets: Sequence[View], in_place: bool) -> None:
        """An output that is made of inputs is finished before any is written, as it may lie on one of them."""
        values = list(map(self._value, outputs))
        for index, (value, target) in enumerate(zip(values, targets, strict=True)):
            if in_place and not buffers_in(value).isdisjoint(self.parameters):
                values[index] = self.function.copied(value, target.places.shape)
        for value, target in zip(values, targets, strict=True):
            assert target.buffer
            self.parameters.append(target.buffer)
            self.function.assign(target, value)

    def _value(self, x: Array) -> Expression:
        if not prod(shape_of(x)):
            return 0.0
        return self._values[x] if isinstance(x, Node) else self.function.constant(x)

    def _lowered(self, node: Node) -> Expression:
        function, args = self.function, node.args
        match node.op:
            case "view" | "reshape":
                return self._rearranged(args[0], node.detail, prod(node.shape))
            case "elementwise":
                return self._applied(node.detail, args, node.shape)
            case "take":
                rows = args[0]
                table = function.contiguous(self._value(rows), rows.shape) if isinstance(rows, Node) else None
                return self._applied("take", args[1:], node.shape, table or function.table(rows, is_read_whole=False))
            case "concat":
                out, start = self._homes[node], 0
                for part in args:
                    function.assign(out[..., start : (start := start + part.shape[-1])], self._value(part))
                return out
            case "call":
                self._call(node)
                return 0.0
            case "result":
                return self._results[args[0]][int(node.detail)]
        return KERNELS[node.op](function, node, lambda index: self._value(args[index]))

    def _rearranged(self, x: Array, rearrange: Callable[[Array], Array], size: int) -> Expression:
        """`x` is computed first if its elements would be computed many times over, or could not be read in vectors."""
        value, shape = self._value(x), shape_of(x)
        if isinstance(value, float) or not size:
            return value if size else 0.0
        moved = rearranged(value, rearrange)
        loops = loop_nest(views_in(moved)) if views_in(moved) else []
        strided = bool(loops and any(abs(stride) > 1 for stride in loops[0].strides))
        if loops is None or (isinstance(value, Apply) and size > 1 and (size > prod(shape) or strided)):
            moved = rearranged(self.function.copied(value, shape), rearrange)
        if isinstance(moved, View) and (loop_nest([moved]) is None or _is_transposed(moved)):
            return self.function.copied(moved, moved.places.shape)
        return moved

    def _applied(self, op: str, args: Sequence[Array], shape: Shape, table: View | None = None) -> Expression:
        spread = partial(np.broadcast_to, shape=shape)
        made = Apply(op, tuple(self._rearranged(arg, spread, prod(shape)) for arg in args), table)
        if not views_in(made) or loop_nest(views_in(made)) is not None:
            return made
        return Apply(op, tuple(self.function.contiguous(arg, shape) for arg in made.args), table)

    def _call(self, node: Node) -> None:
        """A function that the module does not hold is the user's own, and takes no scratch."""
        function, (name, output_shapes) = self.function, node.detail
        tensors = [function.contiguous(self._value(arg), arg.shape) for arg in node.args]
        self._results[node] = [function.temporary(shape) for shape in output_shapes]
        tensors += self._results[node]
        listed = "(float *const[]){{" + ", ".join(["(float *)({})"] * len(tensors)) + "}}"
        if name in self._module.scratch_floats:
            tensors.insert(0, function.temporary((max(self._module.scratch_floats[name], 1),)))
            text = f"{name}(k, {{}}, {listed});"
        else:
            text = f"{name}({listed});"
        function.run([view[(0,) * view.places.ndim] for view in tensors], text.format)


def _is_transposed(view: View) -> bool:
    return (
        view.places.ndim > 1
        and min(view.places.shape[-2:]) > 1
        and view.stride(-2) == 1
        and view.stride(-1) not in (0, 1)
    )


def _in_order(outputs: Sequence[Array]) -> list[Node]:
    """The nodes that the outputs depend on, depth first, so that few results are waiting at any time."""
    done: dict[Node, None] = {}
    path = [output for output in reversed(outputs) if isinstance(output, Node)]
    while path:
        if needed := [arg for arg in path[-1].args if isinstance(arg, Node) and arg not in done]:
            path.append(needed[0])
        else:
            done[path.pop()] = None
    return list(done)


def _reads(nodes: Sequence[Node], outputs: Sequence[Array]) -> Counter[Node]:
    """How many of each node's elements its users read in all."""
    reads: Counter[Node] = Counter()
    for output in outputs:
        if isinstance(output, Node):
            reads[output] += prod(output.shape)
    for user in nodes:
        for arg in {arg for arg in user.args if isinstance(arg, Node)}:
            reads[arg] += min(prod(arg.shape), prod(user.shape)) if user.op == "view" else prod(arg.shape)
    return reads
