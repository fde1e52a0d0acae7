"""An `Ops` whose arrays record what is done to them. Whatever involves only constants is computed at once, by numpy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from concealnet.nn.backends import Run
from concealnet.nn.cell import Shape
from concealnet.nn.fourier import Transform
from concealnet.nn.ops import NUMPY, Array, Ops

_LEAST_KERNEL_LAGS = 64


class Learned(np.ndarray[Any, Any]):
    """Marks a model's weights, which may be quantized where a fixed table may not."""


def _elementwise(op: str, mirrored: bool = False) -> Callable[..., "Node"]:
    def traced(*args: Array) -> "Node":
        shape = np.broadcast_shapes(*map(shape_of, args))
        return Node("elementwise", args[::-1] if mirrored else args, shape, op)

    return traced


@dataclass(frozen=True, eq=False)
class Node:
    """The result of `op` on `args`, which are nodes or constants."""

    op: str
    args: tuple[Array, ...]
    shape: Shape
    detail: Any = None

    __array_ufunc__ = None  # so that numpy leaves `constant * node` to this class
    __add__ = __radd__ = _elementwise("add")
    __mul__ = __rmul__ = _elementwise("multiply")
    __sub__, __rsub__ = _elementwise("subtract"), _elementwise("subtract", mirrored=True)
    __truediv__, __rtruediv__ = _elementwise("divide"), _elementwise("divide", mirrored=True)
    __gt__, __lt__ = _elementwise("greater"), _elementwise("greater", mirrored=True)

    def __neg__(self) -> Array:
        return self * -1

    def __matmul__(self, other: Array) -> "Node":
        return _matmul(self, other)

    def __rmatmul__(self, other: Array) -> "Node":
        return _matmul(other, self)

    def __getitem__(self, index: Any) -> "Node":
        return _view(self, lambda places: places[index])

    def __bool__(self) -> bool:
        raise TypeError("a compiled function cannot branch on its input")


def shape_of(x: Array) -> Shape:
    return x.shape if isinstance(x, Node) else np.shape(x)


def call(function: str, output_shapes: Sequence[Shape]) -> Run:
    """Stands for a graph that is a C function of its own."""

    def run(*inputs: Array) -> list[Node]:
        made = Node("call", inputs, (), (function, output_shapes))
        return [Node("result", (made,), shape, index) for index, shape in enumerate(output_shapes)]

    return run


def _view(x: Node, rearrange: Callable[[Array], Array], op: str = "view") -> Node:
    """`rearrange` does to an array of places in memory what the operation does to values."""
    return Node(op, (x,), rearrange(np.empty(x.shape, bool)).shape, rearrange)


def _matmul(a: Array, b: Array) -> Node:
    return Node("matmul", (a, b), (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]))


def _along_rows(op: str, keeps_length: bool = False) -> Callable[[Node], Node]:
    return lambda x: Node("rows", (x,), x.shape if keeps_length else (*x.shape[:-1], 1), op)


def _concat(parts: Sequence[Array]) -> Node:
    return Node("concat", tuple(parts), (*parts[0].shape[:-1], sum(part.shape[-1] for part in parts)))


def _take(rows: Array, places: Array) -> Node:
    batch, length = rows.shape
    if batch > 1:
        starts = np.arange(batch, dtype=np.float32).reshape(-1, *[1] * (len(places.shape) - 1)) * length
        places = TRACING.floor(places) + starts
    return Node("take", (rows, places), places.shape)


def _correlate(rows: Array, templates: Array) -> Array:
    batch, length = templates.shape
    if (lags := rows.shape[1] - length + 1) >= _LEAST_KERNEL_LAGS:
        return Node("correlate", (rows, templates), (batch, lags))
    shifted = TRACING.frames(rows, lags, 1)
    return (TRACING.reshape(templates, (batch, 1, length)) @ shifted)[:, 0]


def _zero_padded(x: Array, length: int) -> Array:
    missing = length - x.shape[-1]
    return _concat([x, np.zeros((*x.shape[:-1], missing), np.float32)]) if missing else x


def _dft(frames: Array, transform: Transform) -> Array:
    bins, length = transform.bins, len(transform.window)
    window = transform.window / np.float32(np.sqrt(bins))
    if transform.whole_bins:
        real, imaginary = _long_fft(frames * window, np.zeros((*frames.shape[:-1], 0), np.float32), 2 * bins)
        spectra = _concat([real[..., 1 : bins + 1], imaginary[..., 1 : bins + 1]])
    else:
        folded = _zero_padded(frames * np.where(np.arange(length) < bins, window, -window), 2 * bins)
        spectra = Node("half_bin_dft", (folded,), folded.shape, False)
    return _zero_padded(spectra, 2 * bins + transform.padding)


def _idft(spectra: Array, transform: Transform) -> Array:
    bins, length = transform.bins, len(transform.window)
    if transform.whole_bins:
        zero = np.zeros((*spectra.shape[:-1], 1), np.float32)
        real = _concat([zero, spectra[..., : bins - 1], spectra[..., bins - 1 : bins] * 0.5])
        frames = _long_fft(real, _concat([zero, -spectra[..., bins : 2 * bins - 1]]), 2 * bins)[0]
    else:
        frames = Node("half_bin_dft", (spectra[..., : 2 * bins],), (*spectra.shape[:-1], 2 * bins), True)
    windowed = frames[..., :length] * (transform.window / np.float32(np.sqrt(bins)))
    return _zero_padded(windowed, length + transform.padding)


def _long_fft(real: Array, imaginary: Array, length: int) -> tuple[Node, Node]:
    """Both parts are padded with zeros to `length`."""
    both = Node("long_fft", (real, imaginary), (2, *real.shape[:-1], length))
    return both[0], both[1]


class _TracingOps(Ops):
    def polyphase(self, rows: Array, matrix: Array, hop: int) -> Array:
        """Raising the rate by a whole ratio needs only a few filters, each of which runs along the signal."""
        (batch, length), block = rows.shape, matrix.shape[1]
        blocks = (length - len(matrix)) // hop + 1
        if batch == 1 and block % hop == 0:
            rows = rows[:, : len(matrix) + (blocks - 1) * hop]
            filters = matrix[: len(matrix) - hop + 1, : block // hop].T
            phases = self.correlate(_view(rows, lambda places: np.repeat(places, len(filters), 0)), filters)
            return self.reshape(self.transpose(phases, (1, 0)), (1, -1))
        return Node("polyphase", (rows,), (batch, blocks * block), (matrix, hop))

    def linear_prediction(self, recent: Array, length: int) -> Array:
        return Node("linear_prediction", (recent,), (1, length))


_TRACED: dict[str, Callable[..., Array]] = {
    **{op: _elementwise(op) for op in ("tanh", "sigmoid", "exp", "log", "sqrt", "sin", "floor")},
    **{op: _elementwise(op) for op in ("minimum", "maximum", "where")},
    **{op: _along_rows(op, keeps_length=op == "cumsum") for op in ("sum", "max", "argmax", "cumsum")},
    "energy": lambda x: TRACING.sum(x * x),
    "relu": lambda x: TRACING.maximum(x, 0),
    "by_mask": lambda mask, ones, zeros: TRACING.where(mask > 0.5, ones, zeros),
    "concat": _concat,
    "reshape": lambda x, shape: _view(x, lambda places: places.reshape(shape), "reshape"),
    "transpose": lambda x, axes: _view(x, lambda places: places.transpose(axes)),
    "frames": lambda x, length, hop: _view(x, lambda places: NUMPY.frames(places, length, hop)),
    "take": _take,
    "correlate": _correlate,
    "dft": _dft,
    "idft": _idft,
}


def _folding(op: str) -> Callable[..., Array]:
    def apply(*args: Any) -> Array:
        traced = any(isinstance(arg, Node) for arg in (args[0] if op == "concat" else args))
        return (_TRACED[op] if traced else getattr(NUMPY, op))(*args)

    return apply


TRACING: Ops = _TracingOps(**{op.name: _folding(op.name) for op in fields(Ops)})
