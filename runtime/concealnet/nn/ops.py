"""The array operations that cells are written against, so that numpy, TensorFlow and C run one definition.

Arithmetic, `@`, comparisons and slicing are spelt alike in all, and need no entry here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .fourier import Transform, dft, idft

Array = Any  # a numpy array, a TensorFlow tensor, or a value that the C exporter traces
CORRELATION_HOP = 16
PREDICTION_ORDER = 16
PREDICTION_RIDGE, PREDICTION_FLOOR = 1e-7, 1e-24  # relative and absolute; they keep a tone or silence solvable


@dataclass(frozen=True)
class Ops:
    """Reductions, `concat` and `take` work along the last axis; reductions keep it, with length 1."""

    tanh: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]
    relu: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    log: Callable[[Array], Array]
    sqrt: Callable[[Array], Array]
    sin: Callable[[Array], Array]
    floor: Callable[[Array], Array]
    minimum: Callable[[Array, Array], Array]
    maximum: Callable[[Array, Array], Array]
    where: Callable[[Array, Array, Array], Array]
    by_mask: Callable[[Array, Array, Array], Array]  # `where` for a mask of zeros and ones, which integer NPUs can do
    sum: Callable[[Array], Array]
    energy: Callable[[Array], Array]  # the sum of squares; numpy gives one row's as a scalar, on which it is faster
    max: Callable[[Array], Array]
    cumsum: Callable[[Array], Array]
    argmax: Callable[[Array], Array]  # as float32
    concat: Callable[[Sequence[Array]], Array]
    reshape: Callable[[Array, Sequence[int]], Array]
    transpose: Callable[[Array, Sequence[int]], Array]
    take: Callable[[Array, Array], Array]  # (rows [batch, n], float places [batch, ...]) -> [batch, ...], rounded down
    frames: Callable[[Array, int, int], Array]  # (rows [batch, n], length, hop) -> [batch, count, length]
    correlate: Callable[[Array, Array], Array]  # ([batch, n], [batch, m]) -> [batch, n - m + 1]
    dft: Callable[[Array, Transform], Array]  # frames [..., window] -> spectra [..., 2 * bins], real parts first
    idft: Callable[[Array, Transform], Array]  # spectra -> frames

    def polyphase(self, rows: Array, matrix: Array, hop: int) -> Array:
        """Resamples `rows` [batch, n]: a constant banded `matrix` turns each `hop` samples into a block."""
        if rows.shape[1] == len(matrix):
            return rows @ matrix
        blocks = self.reshape(self.frames(rows, len(matrix), hop), (-1, len(matrix)))
        return self.reshape(blocks @ matrix, (rows.shape[0], -1))

    def linear_prediction(self, recent: Array, length: int) -> Array:
        """The `length` samples after `recent` [1, n]. It needs doubles, so only numpy and C have it.

        The predictor is fitted both ways in time (the modified covariance method), which keeps it from growing.
        """
        rows = _frames(recent.astype(np.float64), PREDICTION_ORDER + 1, 1)[0]
        products = rows.T @ rows
        products += products[::-1, ::-1].copy()
        ridge = np.eye(PREDICTION_ORDER) * (products[0, 0] * PREDICTION_RIDGE + PREDICTION_FLOOR)
        taps = np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1])
        samples = np.concatenate([rows[-1, 1:], np.empty(length)])
        for index in range(length):
            samples[index + PREDICTION_ORDER] = taps.dot(samples[index : index + PREDICTION_ORDER])
        return samples[None, PREDICTION_ORDER:].astype(np.float32)


def _sigmoid(x: Array) -> Array:
    # By way of tanh, which cannot overflow.
    y = np.tanh(x * np.float32(0.5))
    y += np.float32(1)
    y *= np.float32(0.5)
    return y


def _max(x: Array) -> Array:
    # For one row, finding the place takes a third of the time that a reduction does.
    return x[..., x.argmax(), None] if x.size == x.shape[-1] else np.maximum.reduce(x, -1, keepdims=True)


def _take(rows: Array, places: Array) -> Array:
    indices = places.astype(np.intp)
    if len(rows) > 1:
        indices += np.arange(0, rows.size, rows.shape[1]).reshape(-1, *[1] * (indices.ndim - 1))
    return rows.take(indices)


def _frames(rows: Array, length: int, hop: int) -> Array:
    rows = np.ascontiguousarray(rows)
    shape = (len(rows), (rows.shape[1] - length) // hop + 1, length)
    strides = (rows.shape[1] * rows.itemsize, hop * rows.itemsize, rows.itemsize)
    return np.ndarray(shape, rows.dtype, rows, 0, strides).copy()


def _correlate(rows: Array, templates: Array) -> Array:
    """Hopped rows times shifted templates: one matrix product, where np.correlate makes one for each lag."""
    hop, (batch, length) = CORRELATION_HOP, templates.shape
    lags = rows.shape[1] - length + 1
    hopped = _frames(np.concatenate([rows, np.zeros((batch, -lags % hop), rows.dtype)], 1), length + hop - 1, hop)
    padded = np.zeros((batch, length + 2 * hop - 2), templates.dtype)
    padded[:, hop - 1 : hop - 1 + length] = templates
    shifted = _frames(padded, length + hop - 1, 1)
    return (hopped @ shifted.transpose(0, 2, 1))[..., ::-1].reshape(batch, -1)[:, :lags]


NUMPY = Ops(
    tanh=np.tanh,
    sigmoid=_sigmoid,
    relu=lambda x: np.maximum(x, np.float32(0)),
    exp=np.exp,
    log=np.log,
    sqrt=np.sqrt,
    sin=np.sin,
    floor=np.floor,
    minimum=np.minimum,
    maximum=np.maximum,
    where=np.where,
    by_mask=lambda mask, ones, zeros: np.where(mask > 0.5, ones, zeros),
    sum=lambda x: np.add.reduce(x, -1, keepdims=True),
    energy=lambda x: np.vdot(x, x) if x.size == x.shape[-1] else np.add.reduce(x * x, -1, keepdims=True),
    max=_max,
    cumsum=lambda x: np.add.accumulate(x, -1),
    argmax=lambda x: x.argmax(-1, keepdims=True).astype(np.float32),
    concat=lambda parts: np.concatenate(parts, -1),
    reshape=np.ndarray.reshape,
    transpose=np.ndarray.transpose,
    take=_take,
    frames=_frames,
    correlate=_correlate,
    dft=dft,
    idft=idft,
)
