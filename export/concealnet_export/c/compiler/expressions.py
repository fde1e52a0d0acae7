"""Element-wise arithmetic on views of buffers, and the loops that compute it.

A view is an array of places in a buffer, so numpy does the slicing, reshaping and broadcasting. A loop nest is then
whatever regular pattern those places turn out to have.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from concealnet.nn.cell import Shape
from concealnet.nn.ops import Array

VECTOR_FLOATS = 16  # of the widest instruction set; shorter rows are computed one element at a time

_SPELLINGS = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    **{op: op + "({}, {})" for op in ("minimum", "maximum", "greater")},
    **{op: f"vec_{op}({{}})" for op in ("tanh", "sigmoid", "exp", "log", "sqrt", "sin", "floor")},
    "where": "where({}, {}, {})",
}


@dataclass(eq=False)
class Buffer:
    name: str
    floats: int
    in_scratch: bool = False


@dataclass(frozen=True, eq=False)
class View:
    buffer: Buffer | None  # With none, each place stands for its own number.
    places: Array

    def __getitem__(self, index: object) -> "View":
        return View(self.buffer, self.places[index])

    def lies_on(self, other: "View") -> bool:
        return self.buffer is other.buffer and np.array_equal(self.places, other.places)

    def is_contiguous(self) -> bool:
        return bool((np.diff(self.places.ravel()) == 1).all())

    def stride(self, axis: int) -> int | None:
        """None if it varies."""
        steps = np.diff(self.places, axis=axis)
        return 1 if not steps.size else int(steps.flat[0]) if (steps == steps.flat[0]).all() else None


@dataclass(frozen=True, eq=False)
class Apply:
    op: str
    args: tuple["Expression", ...]
    table: View | None = None  # what "take" reads


Expression = View | Apply | float


@dataclass(frozen=True)
class Statement:
    text: str
    buffers: frozenset[Buffer]
    overwrite: tuple[Buffer, frozenset[Buffer]] | None = None  # its target, and the sources that this could lie on
    helper: str | None = None  # the source of a function that it calls


@dataclass(frozen=True)
class Loop:
    count: int
    strides: Sequence[int]  # one for each view


def whole(buffer: Buffer, shape: Shape) -> View:
    return View(buffer, np.arange(prod(shape), dtype=np.int32).reshape(shape))


def views_in(expression: Expression) -> list[View]:
    return list(dict.fromkeys(part for part in _parts(expression) if isinstance(part, View)))


def buffers_in(expression: Expression) -> frozenset[Buffer]:
    return _buffers([*views_in(expression), *_tables_in(expression)])


def rearranged(expression: Expression, rearrange: Callable[[Array], Array]) -> Expression:
    moved = {view: View(view.buffer, rearrange(view.places)) for view in views_in(expression)}

    def rebuilt(part: Expression) -> Expression:
        if isinstance(part, Apply):
            return Apply(part.op, tuple(map(rebuilt, part.args)), part.table)
        return moved[part] if isinstance(part, View) else part

    return rebuilt(expression)


def loop_nest(views: Sequence[View]) -> list[Loop] | None:
    """The loops, innermost first, that visit the places of all `views` in step. None if there are no such loops."""
    places, loops = np.stack([view.places.ravel() for view in views]), []
    while (length := places.shape[1]) > 1:
        strides = places[:, 1] - places[:, 0]
        jumps = np.flatnonzero((np.diff(places) != strides[:, None]).any(0)) + 1
        count = int(np.gcd.reduce(jumps, initial=length))
        if count == 1:
            return None
        loops.append(Loop(count, strides.tolist()))
        places = places[:, ::count]
    return loops


def for_each(views: Sequence[View], text: Callable[..., str]) -> Statement:
    """Repeats `text` for each element of `views`, whose addresses it is given."""
    loops = loop_nest(views)
    assert loops is not None
    addresses = [_address(view, [loop.strides[index] for loop in loops]) for index, view in enumerate(views)]
    return Statement(_headers(loops) + text(*addresses), _buffers(views))


def assignment(target: View, expression: Expression) -> Statement | None:
    """None if the views are too unlike for one loop nest."""
    views = [target, *views_in(expression)]
    if (loops := loop_nest(views)) is None:
        return None
    inner = loops[0] if loops else Loop(1, [1] * len(views))
    in_vectors = inner.count >= VECTOR_FLOATS and inner.strides[0] == 1
    tables = _tables_in(expression)
    outer = loops[in_vectors:]
    starts = [_address(view, [loop.strides[i] for loop in outer]) for i, view in enumerate(views)]
    if in_vectors:
        name, helper = _vector_loop(expression, views, inner.strides, tables)
        arguments = [str(inner.count), *starts, *map(_table_arguments, tables)]
        text = f"{_headers(outer)}k->{name}({', '.join(arguments)});"
    else:
        addresses = dict(zip(views, starts, strict=True)) | {table: _table_arguments(table) for table in tables}
        value = _spelt(expression, addresses, dict.fromkeys(views, 0))
        text, helper = f"{_headers(outer)}*({starts[0]}) = first({value});", None

    overwrite = None
    if target.buffer and target.places.size == target.buffer.floats and inner.count % VECTOR_FLOATS == 0:
        moved = [view for view in views[1:] if not np.array_equal(view.places, target.places)]
        overwrite = target.buffer, _buffers(views[1:]) - _buffers([*moved, *tables])
    return Statement(text, _buffers([*views, *tables]), overwrite, helper)


def _vector_loop(
    expression: Expression, views: Sequence[View], strides: Sequence[int], tables: Sequence[View]
) -> tuple[str, str]:
    """The name and source of a function for the innermost loop. Every loop of the same form shares it."""
    parameters, addresses = ["int n", "float *out"], {}
    for index, (view, stride) in enumerate(zip(views[1:], strides[1:], strict=True)):
        parameters.append(f"const float *x{index}" if view.buffer else f"int x{index}")
        addresses[view] = {0: f"x{index}", 1: f"x{index} + i"}.get(stride, f"x{index} + i * {stride}")
    for index, table in enumerate(tables):
        parameters.append(f"const float *rows{index}, int size{index}")
        addresses[table] = f"rows{index}, size{index}"
    value = _spelt(expression, addresses, dict(zip(views, strides, strict=True)))
    rest = f"({', '.join(parameters)}) {{\n    EACH_VECTOR(i, n) store(out + i, {value});\n}}\n"
    name = "loop_" + hashlib.sha256(rest.encode()).hexdigest()[:10]
    return name, f"KERNEL void {name}{rest}"


def _tables_in(expression: Expression) -> list[View]:
    return list(dict.fromkeys(part.table for part in _parts(expression) if isinstance(part, Apply) and part.table))


def _table_arguments(table: View) -> str:
    return f"{_address(table)}, {table.places.size}"


def literal(value: float) -> str:
    return str(np.float32(value)) + "f"


def _parts(expression: Expression) -> Iterator[Expression]:
    yield expression
    if isinstance(expression, Apply):
        for arg in expression.args:
            yield from _parts(arg)


def _buffers(views: Sequence[View]) -> frozenset[Buffer]:
    return frozenset(view.buffer for view in views if view.buffer)


def _headers(loops: Sequence[Loop]) -> str:
    numbered = list(enumerate(loops))[::-1]
    return "".join(f"for (int i{depth} = 0; i{depth} < {loop.count}; i{depth}++) " for depth, loop in numbered)


def _address(view: View, strides: Sequence[int] = ()) -> str:
    start = int(view.places.flat[0])
    terms = [str(start)] * bool(start) + [f"i{depth} * {stride}" for depth, stride in enumerate(strides) if stride]
    offset = " + ".join(term.removesuffix(" * 1") for term in terms)
    if not view.buffer:
        return offset or "0"
    return (
        f"{view.buffer.name} + ({offset})"
        if len(terms) > 1
        else " + ".join([view.buffer.name, offset][: 1 + len(terms)])
    )


def _spelt(expression: Expression, addresses: dict[View, str], strides: dict[View, int]) -> str:
    if isinstance(expression, float):
        return f"splat({literal(expression)})"
    if isinstance(expression, View):
        address, stride = addresses[expression], strides[expression]
        if not expression.buffer:
            return f"(counting() * {literal(stride)} + (float)({address}))"
        return {0: f"splat(*({address}))", 1: f"load({address})"}.get(stride, f"load_spaced({address}, {stride})")
    args = expression.args
    if expression.op == "add":
        for product, other in (args, args[::-1]):
            if isinstance(product, Apply) and product.op == "multiply":
                return f"mul_add({', '.join(_spelt(arg, addresses, strides) for arg in (*product.args, other))})"
    spelt = [_spelt(arg, addresses, strides) for arg in args]
    if table := expression.table:
        function = "take_run" if _slope(args[0], strides) == 1 else "take"
        return f"{function}({addresses[table]}, {spelt[0]})"
    return _SPELLINGS[expression.op].format(*spelt)


def _slope(expression: Expression, strides: dict[View, int]) -> float:
    """How much the value grows from one lane to the next; NaN if that is not known."""
    if isinstance(expression, float):
        return 0
    if isinstance(expression, View):
        return strides[expression] if not expression.buffer or not strides[expression] else np.nan
    slopes = [_slope(arg, strides) for arg in expression.args]
    if not any(slopes):
        return 0
    if expression.op in ("add", "subtract"):
        return slopes[0] + slopes[1] * (1 if expression.op == "add" else -1)
    return slopes[0] if expression.op == "floor" and slopes[0] == 1 else np.nan
