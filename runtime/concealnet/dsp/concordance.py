"""The concordance correlation coefficient, for training and for scoring."""

import numpy as np
from numpy.typing import ArrayLike

from ..nn.ops import NUMPY, Array, Ops

_TINY = 1e-20


def concordance(ops: Ops, x: Array, y: Array) -> Array:
    """CCC (the ConcealNet paper's Eq. 1) along the last axis, from population moments. Silence scores 0."""
    length = x.shape[-1]
    mean_x, mean_y = ops.sum(x) / length, ops.sum(y) / length
    x, y = x - mean_x, y - mean_y
    return 2 * ops.sum(x * y) / (ops.sum(x * x) + ops.sum(y * y) + length * (mean_x - mean_y) ** 2 + _TINY)


def ccc(x: ArrayLike, y: ArrayLike) -> float:
    return float(concordance(NUMPY, np.ravel(x).astype(np.float64), np.ravel(y).astype(np.float64))[0])
