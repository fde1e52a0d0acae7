"""Joins a concealment to the audio after its gap: by a cross-fade, or by merging extrapolations from both sides."""

from functools import cache

import numpy as np

from ...dsp.pcm import MODEL_RATE, Floats
from ...nn.backends import Run
from ...nn.ops import Array, Ops
from ..settings import BLEND_SAMPLES, MERGE_WINDOW_SAMPLES, at_rate
from .levels import levelled, saturated
from .rates import converted


def cross_faded(leaving: Array, entering: Array, ramp: Array) -> Array:
    return leaving + (entering - leaving) * ramp


def ramp_at(ops: Ops, samples: int, start: Array, length: Array) -> Array:
    """[batch, samples]: 0 before `start`, then `rising_ramp(length)`, then 1."""
    share = (_counting(samples) - start) * (1 / (length + 1))
    rising = ops.sin(ops.minimum(ops.relu(share), np.float32(1)) * np.float32(np.pi / 2))
    return rising * rising


def merge_input(ops: Ops, playing: Array, from_past: Array, backward: Array, future: Array) -> Array:
    """[batch, 3, samples]: three versions of the merge window, each with what follows it.

    `playing` is the window as it stands. `from_past` is the past's extrapolation, which runs on past the gap.
    `backward` is the future's, in reversed time, and `future` the real audio after the gap.
    """
    after = future[:, : from_past.shape[1] - playing.shape[1]]
    signals = ops.concat([playing, after, from_past, backward[:, ::-1], after])
    return ops.reshape(signals, (playing.shape[0], 3, -1))


def merged(ops: Ops, merge: Run | None, signals: Array, lengths: Array, sample_rate: int) -> Array:
    """A new estimate of the merge window, from `merge_input` and a cell's `merge` graph, if it has one.

    `lengths` [1, 3] holds the samples in the gap, those of them still to be played, and those known after it.
    """
    window = at_rate(MERGE_WINDOW_SAMPLES, sample_rate)
    if merge and sample_rate == MODEL_RATE:
        return _levelled_merge(ops, merge, signals, lengths)
    remaining = lengths[:, 1:2]
    plain = cross_faded(signals[:, 0], signals[:, 2], ramp_at(ops, signals.shape[-1], window - remaining, remaining))
    if not merge:
        return plain[:, :window]
    # Above the model's band the plain cross-fade stays. Below, the trained merge corrects it.
    rows = ops.reshape(ops.concat([ops.reshape(signals, (1, -1)), plain]), (4, -1))
    low = converted(ops, rows, sample_rate, MODEL_RATE)
    trained = _levelled_merge(ops, merge, ops.reshape(low[:3], (1, 3, -1)), lengths * (MODEL_RATE / sample_rate))
    after_gap = np.zeros((1, low.shape[1] - MERGE_WINDOW_SAMPLES), np.float32)
    correction = ops.concat([trained - low[3:, :MERGE_WINDOW_SAMPLES], after_gap])
    return (plain + converted(ops, correction, MODEL_RATE, sample_rate))[:, :window]


def blended(ops: Ops, playing: Array, estimate: Array, remaining: Array, sample_rate: int) -> Array:
    """Goes over from `playing` to a new `estimate`, quickly, where their last `remaining` samples begin."""
    window = playing.shape[1]
    ramp = ramp_at(ops, window, window - remaining, at_rate(BLEND_SAMPLES, sample_rate))
    return saturated(ops, cross_faded(playing, estimate, ramp))


def _levelled_merge(ops: Ops, merge: Run, signals: Array, lengths: Array) -> Array:
    rows, gain = levelled(ops, ops.reshape(signals, (signals.shape[0], -1)))
    return merge(ops.reshape(rows, signals.shape), lengths)[0] * gain


@cache
def _counting(samples: int) -> Floats:
    return np.arange(1, samples + 1, dtype=np.float32)[None]
