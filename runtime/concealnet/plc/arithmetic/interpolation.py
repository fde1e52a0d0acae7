"""What surrounds the whole-gap network: its input at the model's rate, and its output at the stream's."""

from typing import NamedTuple

import numpy as np

from ...dsp.pcm import MODEL_RATE
from ...dsp.resampling import resampler
from ...nn.ops import Array, Ops
from ..cells.interpolator.stft import HOP
from ..settings import HISTORY_SAMPLES, rising_ramp
from .joins import cross_faded
from .levels import levelled
from .rates import predicted_margin


class Sides(NamedTuple):
    """The audio on both sides of a gap. The second row is the audio after it, time-reversed."""

    levelled: Array  # [1, 2, 640] at the model's rate, together at level 1
    gain: Array  # [1, 1], which undoes that
    margins: Array  # [2, margin] at the stream's rate: each side, predicted a little way into the gap


def sides_at_model_rate(ops: Ops, past: Array, future: Array, sample_rate: int) -> Sides:
    """Both are [1, history] in their natural order, with the resampler's margin on the side away from the gap."""
    margins = past[:, :0]
    if sample_rate != MODEL_RATE:
        down = resampler(sample_rate, MODEL_RATE)
        after_past, before_future = (predicted_margin(ops, side, sample_rate) for side in (past, future[:, ::-1]))
        margins = ops.reshape(ops.concat([after_past, before_future]), (2, -1))
        past = ops.polyphase(ops.concat([past, after_past]), down.matrix, down.block_in)
        future = ops.polyphase(ops.concat([before_future[:, ::-1], future]), down.matrix, down.block_in)
    both, gain = levelled(ops, ops.concat([past, future[:, ::-1]]))
    return Sides(ops.reshape(both, (1, 2, HISTORY_SAMPLES)), gain, margins)


def spliced(ops: Ops, synthesis: Array, sides: Array, length: Array) -> Array:
    """`synthesis` starts one hop before a gap of `length` [1, 1]. Outside the gap it gives way to the real audio."""
    after_gap = np.arange(synthesis.shape[1] - HOP, dtype=np.float32) - length
    future = ops.take(sides[:, 1], ops.relu(HISTORY_SAMPLES - 1 - ops.relu(after_gap)))
    return ops.concat([sides[:, 0, -HOP:], ops.where(after_gap < 0, synthesis[:, HOP:], future)])


def noise_share(ops: Ops, samples: int, start: Array, length: Array, side: Array) -> Array:
    """How much of a side's high band each sample from `start` on gets. The past is side 0, and the future side 1."""
    progress = ops.minimum((np.arange(samples, dtype=np.float32)[None] + start) / length, np.float32(1))
    return progress * (2 * side - 1) + (1 - side)


def eased_in(edge: Array, margin: Array) -> Array:
    """Leads from the real audio's predicted `margin` into the gap, for the band that the model does not join."""
    return cross_faded(margin, edge, rising_ramp(margin.shape[-1]))
