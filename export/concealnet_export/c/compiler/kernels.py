"""Calls of the kernels in source/kernels.h and source/fourier.h, with their tables packed as they need them.

Each function takes the node to compute and the expressions of its arguments, and returns a view of the result.
"""

from collections.abc import Callable
from math import cos, gcd, isqrt, prod, sin, tau

import numpy as np

from concealnet.errors import ModelError
from concealnet.nn.ops import PREDICTION_FLOOR, PREDICTION_RIDGE, Array

from .expressions import VECTOR_FLOATS, Expression, View, literal
from .function import Function
from .memory import whole_vectors
from .tracing import Learned, Node

_TILE, _TILE_ROWS = 16, 4
_LEAST_QUANTIZED = 1024  # weights; fewer cost little in float
_MOSTLY = 0.75  # A constant matrix with less than this share in its bands is stored as those.
_FFT_ROWS = 8  # are transformed at once, side by side in the vectors
_FFT_POINTS = 1280  # Shorter rows are taken until they hold this many.
_FFT_PRIMES = 2 * 3 * 5 * 7
_INT8_MAX, _INT16_MAX = 127, 32767

Arguments = Callable[[int], Expression]  # Asked for only if needed, since asking for a constant stores it.


def matmul(function: Function, node: Node, argument: Arguments) -> View:
    (a, b), columns = node.args, node.shape[-1]
    depth, width = a.shape[-1], whole_vectors(columns)
    out = function.temporary((*node.shape[:-1], width))
    if len(b.shape) == 2:
        left, a_row = function.rows(argument(0), a.shape)
        target = View(out.buffer, out.places.reshape(-1, width))
    else:
        (left, a_row), target = function.matrices(argument(0), a.shape), out
    count = target.places.shape[-2]
    sizes = f"{count}, {depth}, {width}"
    starts = [target[..., 0, 0], left[..., 0, 0]]

    if isinstance(b, Node):
        right, b_row = function.matrices(argument(1), b.shape)
    else:
        padded = np.pad(np.asarray(b, np.float32), [(0, 0)] * (b.ndim - 1) + [(0, width - columns)])
        if isinstance(b, Learned) and b.size >= _LEAST_QUANTIZED and depth >= VECTOR_FLOATS:
            weights, steps = map(function.stored, _quantized(padded))
            starts.append(function.temporary((_TILE_ROWS * (depth + 1) // 2,))[0])
            function.run(starts, f"k->dense({{}}, {{}}, {a_row}, {weights}, {steps}, {sizes}, {{}});".format)
            return out[..., :columns]
        if b.ndim == 2 and 0 < (banded := _banded(padded))[0].size < padded.size * _MOSTLY:
            values, bands = map(function.stored, banded)
            function.run(starts, f"k->banded_matmul({{}}, {{}}, {a_row}, {values}, {bands}, {count}, {width});".format)
            return out[..., :columns]
        if b.ndim == 2 and 2 * columns < _TILE:  # A narrow matrix's tile may run on into its next rows.
            right, b_row = function.table(np.pad(np.ravel(b), (0, _TILE))[None]), columns
        else:
            right, b_row = function.table(padded), width
    function.run([*starts, right[..., 0, 0]], f"k->matmul({{}}, {{}}, {a_row}, {{}}, {b_row}, {sizes});".format)
    return out[..., :columns]


def _quantized(matrix: Array) -> tuple[Array, Array]:
    """int8 [tiles, pairs of rows, 16, 2], and each column's step."""
    steps = np.abs(matrix).max(0) / np.float32(_INT8_MAX)
    integers = np.rint(matrix / np.where(steps, steps, 1)).astype(np.int8)
    pairs = np.pad(integers, ((0, len(matrix) % 2), (0, 0))).reshape(-1, 2, matrix.shape[1] // _TILE, _TILE)
    return pairs.transpose(2, 0, 3, 1), steps


def _banded(matrix: Array) -> tuple[Array, Array]:
    """The rows of each tile from its first that is not zero to its last; and [tiles, 2], their start and number."""
    tiles = matrix.reshape(len(matrix), -1, _TILE).transpose(1, 0, 2)
    used = tiles.any(2)
    starts = used.argmax(1)
    counts = (len(matrix) - used[:, ::-1].argmax(1) - starts) * used.any(1)
    values = [tile[start : start + count] for tile, start, count in zip(tiles, starts, counts, strict=True)]
    return np.concatenate(values), np.stack([starts, counts], 1).astype(np.int16)


def correlate(function: Function, node: Node, argument: Arguments) -> View:
    x, taps = (function.rows(argument(index), given.shape)[0] for index, given in enumerate(node.args))
    out, lags, depth = function.temporary(node.shape), node.shape[1], taps.places.shape[1]
    function.run([out[:, 0], x[:, 0], taps[:, 0]], f"k->correlate({{}}, {lags}, {{}}, {{}}, {depth});".format)
    return out


def rows(function: Function, node: Node, argument: Arguments) -> View:
    (x, x_row), out = function.rows(argument(0), node.args[0].shape), function.temporary(node.shape)
    count, length = x.places.shape
    function.run([_start(out), _start(x)], lambda y, x: f"k->rows_{node.detail}({y}, {x}, {x_row}, {count}, {length});")
    return out


def half_bin_dft(function: Function, node: Node, argument: Arguments) -> View:
    x, x_row = function.rows(argument(0), node.shape)
    (count, length), inverse = x.places.shape, int(node.detail)
    room = function.temporary((count * length + VECTOR_FLOATS,))
    out = View(room.buffer, room.places[: count * length].reshape(node.shape))
    bins, flat = _fft_length(length // 2), View(out.buffer, out.places.reshape(count, length))
    details = f"{bins}, {inverse}, {_root(4 * bins)}"
    for group in np.array_split(np.arange(count), -(-count // max(_FFT_ROWS, _FFT_POINTS // bins))):
        work = function.temporary((4 * (bins * len(group) + VECTOR_FLOATS),))
        text = f"k->half_bin_dft({{}}, {{}}, {x_row}, {len(group)}, {details}, {{}});"
        function.run([flat[group[0], 0], x[group[0], 0], work[0]], text.format)
    return out


def long_fft(function: Function, node: Node, argument: Arguments) -> View:
    length = _fft_length(node.shape[-1])
    height = next(factor for factor in range(isqrt(length), 0, -1) if length % factor == 0)
    data = function.temporary((*node.shape[1:-1], 2, length + VECTOR_FLOATS))
    for part, given in enumerate(node.args):
        if known := given.shape[-1]:
            function.assign(data[..., part, :known], argument(part))
        function.assign(data[..., part, known:], 0.0)
    work = function.temporary((2 * (length + length // height) + 3 * VECTOR_FLOATS,))
    text = f"k->long_fft({{}}, {height}, {length // height}, {_root(length)}, {{}});"
    function.run([data[..., 0, 0], work[0]], text.format)
    return View(data.buffer, np.moveaxis(data.places, -2, 0)[..., :length])


def _root(n: int) -> str:
    """The n-th root of unity, as two arguments. Asking libm for it would cost microseconds when caches are cold."""
    return f"{cos(tau / n)}, {-sin(tau / n)}"


def _fft_length(length: int) -> int:
    if _FFT_PRIMES ** length.bit_length() % length:
        raise ModelError(f"C has no FFT of {length} points: no prime factor may be above 7")
    return length


def polyphase(function: Function, node: Node, argument: Arguments) -> View:
    (matrix, block_in), length = node.detail, node.shape[1]
    hop, phases = (size // gcd(block_in, matrix.shape[1]) for size in (block_in, matrix.shape[1]))
    starts, phase_order = np.divmod(np.arange(phases) * hop, phases)
    row, column = np.nonzero(matrix[:, :phases])
    skipped = int((row - starts[column]).min())
    tap = row - starts[column] - skipped
    taps, step = int(tap.max()) + 1, np.abs(matrix).max() / _INT16_MAX
    filters = np.zeros(phases * taps + VECTOR_FLOATS, np.int16)  # The kernel reads whole vectors.
    filters[phase_order[column] * taps + tap] = np.rint(matrix[row, column] / step)

    (x, _), out = function.rows(argument(0), node.args[0].shape), function.temporary(node.shape)
    details = f"{function.stored(filters)}, {taps}, {phases}, {hop}, {literal(step)}"
    function.run([out[:, 0], x[:, skipped]], lambda y, x: f"k->polyphase({y}, {length}, {x}, {details});")
    return out


def linear_prediction(function: Function, node: Node, argument: Arguments) -> View:
    shape = node.args[0].shape
    x, out = function.contiguous(argument(0), shape), function.temporary(node.shape)
    details = f"{prod(shape)}, {PREDICTION_RIDGE}, {PREDICTION_FLOOR}"
    function.run([_start(out), _start(x)], lambda y, x: f"k->linear_prediction({y}, {node.shape[1]}, {x}, {details});")
    return out


def _start(view: View) -> View:
    return view[(0,) * view.places.ndim]


KERNELS = {
    kernel.__name__: kernel
    for kernel in (matmul, correlate, rows, half_bin_dft, long_fft, polyphase, linear_prediction)
}
