"""Avoids a click at each edge of a gap.

Extrapolates the difference between the real audio next to the gap and the synthesis there, and adds it to the gap's
nearest 4 ms. The predictor is a learned mix of linear ones, chosen to suit the sound.
"""

import numpy as np

from ....nn.cell import Shape, Weights
from ....nn.ops import Array, Ops
from ...settings import rising_ramp
from .alignment import SIDES
from .stft import HOP

EDGE_SAMPLES, JOIN_SAMPLES = 24, 64
PREDICTORS = 8
_TOWARD_THE_END = np.arange(HOP + EDGE_SAMPLES - 1, HOP - 1, -1, dtype=np.float32)
_FIRST_PREDICTOR = np.eye(PREDICTORS, dtype=np.float32)[0]
_HOLD = np.pad(rising_ramp(12)[::-1], (0, JOIN_SAMPLES - 12))  # Untrained, the last error just dies away.
_TAPER = np.concatenate([np.ones(JOIN_SAMPLES // 2, np.float32), rising_ramp(JOIN_SAMPLES // 2)[::-1]])


def gap_join(ops: Ops, weights: Weights, errors: Array, predictors: Array) -> tuple[Array]:
    """errors [batch, 2, 24] lead up to each edge, and corrections [batch, 2, 64] lead from it into the gap."""
    rows = ops.reshape(errors, (-1, EDGE_SAMPLES))
    candidates = ops.reshape(rows @ weights["gap.join.output.kernel"], (-1, PREDICTORS, JOIN_SAMPLES))
    mixed = (ops.reshape(predictors + _FIRST_PREDICTOR, (-1, 1, PREDICTORS)) @ candidates)[:, 0]
    return (ops.reshape(mixed * _TAPER + rows[:, -1:] * _HOLD, (-1, SIDES, JOIN_SAMPLES)),)


def join_shapes() -> dict[str, Shape]:
    return {"gap.join.output.kernel": (EDGE_SAMPLES, PREDICTORS * JOIN_SAMPLES)}


def edge_errors(ops: Ops, synthesis: Array, sides: Array, length: Array) -> Array:
    """`gap_join`'s input. `synthesis` [batch, n] starts one hop before a gap of `length` [batch, 1] samples."""
    before, after = synthesis[:, HOP - EDGE_SAMPLES : HOP], ops.take(synthesis, length + _TOWARD_THE_END)
    return sides[:, :, -EDGE_SAMPLES:] - ops.reshape(ops.concat([before, after]), (-1, SIDES, EDGE_SAMPLES))


def joined(ops: Ops, synthesis: Array, corrections: Array, length: Array) -> Array:
    """`synthesis` with `gap_join`'s corrections added."""
    times = np.arange(-HOP, synthesis.shape[1] - HOP, dtype=np.float32)
    for side, distances in enumerate((length * 0 + times, length - 1 - times)):
        padded = ops.concat([length * 0, corrections[:, side], length * 0])
        synthesis = synthesis + ops.take(padded, ops.minimum(ops.relu(distances + 1), np.float32(JOIN_SAMPLES + 1)))
    return synthesis
