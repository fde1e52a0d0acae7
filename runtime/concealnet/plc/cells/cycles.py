"""Finds the pitch cycles at the end of a history, and makes wavetables of them. Nothing here is learned."""

from typing import NamedTuple

import numpy as np

from ...nn.ops import Array, Ops
from ..settings import HISTORY_SAMPLES, rising_ramp

CYCLES = 2
MIN_LAG, MAX_LAG = 32, 320
TABLE_SAMPLES = MAX_LAG + 1
SEGMENTS, _SEGMENT_SAMPLES = 5, 64
_LAGS = MAX_LAG - MIN_LAG + 1
PRE_EMPHASIS = np.float32(0.6)
_ENERGY_FLOOR = np.float32(0.02)
_LEAST_CURVATURE = np.float32(0.02)  # of a correlation peak; a flatter one has no vertex to speak of
_DRIFT_UNIT, _MOST_DRIFT = 0.05, 2.5  # the drift saturates at about 5% of the lag, where the feature is 2.5


def _floats(values: object) -> Array:
    return np.array(values, np.float32)


# The weights of the segments, oldest first: one cycle's lag fits the last few milliseconds, the other's all 20.
_STRETCHES = _floats([[0, 0, 0.15, 0.45, 1], [0.5, 0.7, 1, 1, 1]])
_SHORT_LAG_BONUS = _floats(np.outer([0.08, 0.0], np.linspace(0, 1, _LAGS)))  # against multiples of the period
_SHORT_LAG_BONUS[:, [0, -1]] = -2  # The best lag needs a neighbour on each side.
_NEIGHBOURS = _floats(np.arange(-1, 2)[:, None, None] + np.arange(SEGMENTS) * _LAGS)
_SEAM = _floats([*rising_ramp(MIN_LAG), 1])


class Pitch(NamedTuple):
    lags: Array  # [batch, cycle, 1]
    match: Array  # [batch, cycle, segment]: normalised correlation at the lag
    drift: Array  # [batch, cycle, segment]: how much shorter than the lag the segment's own period is; 1 is 2%
    scores: Array  # [batch, cycle, lag]: the stretch's normalised correlation at each lag, the longest first


def find_pitch(ops: Ops, history: Array) -> Pitch:
    """history [batch, 640] -> the lag at which each of two stretches best repeats itself."""
    batch = history.shape[0]
    signal = ops.concat([history[:, :1], history[:, 1:] - history[:, :-1] * PRE_EMPHASIS])
    rows = ops.reshape(ops.frames(signal, _LAGS + _SEGMENT_SAMPLES - 1, _SEGMENT_SAMPLES), (batch * SEGMENTS, -1))
    segments = ops.reshape(signal[:, MAX_LAG:], (batch * SEGMENTS, _SEGMENT_SAMPLES))
    products = ops.reshape(ops.correlate(rows, segments), (batch, SEGMENTS, _LAGS))

    running = ops.cumsum(signal * signal)
    energy = ops.concat(
        [
            running[:, _SEGMENT_SAMPLES - 1 : _SEGMENT_SAMPLES],
            running[:, _SEGMENT_SAMPLES:] - running[:, :-_SEGMENT_SAMPLES],
        ]
    )
    energy = ops.frames(energy + _ENERGY_FLOOR, MAX_LAG + 1, _SEGMENT_SAMPLES)
    scale = ops.sqrt(energy[:, :, :_LAGS] * energy[:, :, MAX_LAG:])

    scores = (_STRETCHES @ products) / (_STRETCHES @ scale)
    best = ops.argmax(scores + _SHORT_LAG_BONUS)
    lags = MAX_LAG - best
    near = ops.take(ops.reshape(products / scale, (batch, -1)), ops.reshape(best, (batch, 1, CYCLES, 1)) + _NEIGHBOURS)
    longer, match, shorter = near[:, 0], near[:, 1], near[:, 2]
    # Parabolic interpolation: where the correlation peaks between the lag's neighbours.
    offset = (shorter - longer) / ops.maximum(4 * match - 2 * (shorter + longer), _LEAST_CURVATURE)
    return Pitch(lags, match, ops.tanh(offset * (1 / _DRIFT_UNIT) / lags) * _MOST_DRIFT, scores)


def cycle_before(ops: Ops, history: Array, lags: Array, length: int) -> Array:
    """[batch, cycle, length + 1]: what stood one lag before the history's last samples, and before the next one."""
    return ops.take(history, _floats(np.arange(HISTORY_SAMPLES - length, HISTORY_SAMPLES + 1)) - lags)


def wavetables(ops: Ops, history: Array, earlier: Array) -> Array:
    """[batch, cycle * 321]: the history's end, cross-faded into `earlier` so that its last cycle has no seam."""
    seam = len(_SEAM)
    end = ops.concat([history[:, 1 - seam :], history[:, -1:]]) * (1 - _SEAM)
    seams = earlier[:, :, -seam:] * _SEAM + ops.reshape(end, (-1, 1, seam))
    body = history[:, -MAX_LAG : 1 - seam]
    return ops.concat([part for cycle in range(CYCLES) for part in (body, seams[:, cycle])])
