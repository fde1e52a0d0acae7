"""The emotion cell of models from 0.1.0: causal convolutions over voice features, and a memory that fades in time."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from ...nn.cell import Cell, Weights, dense_shapes
from ...nn.ops import Array, Ops
from .layers import (
    ABOVE_SUBNORMAL,
    MIN_WEIGHT,
    PYRAMID_LAYERS,
    Dropout,
    dense_rows,
    new_emotion_cell,
    pyramid,
    pyramid_shapes,
    step_moments,
)
from .voice_features import FRAME_FEATURES, WINDOW, compressed, floored_spectra, frame_features, scaled

_FEATURES = FRAME_FEATURES + 2  # with the dynamics
_LEVEL_DECAY = 0.995  # a time constant of 2.5 s
_SILENT_ENERGY = 1e-6
_BELOW_LOUD_FLOOR, _BELOW_LOUD_SCALE = 1e-5, (0.7, 0.7)
_ABOVE_QUIET_FLOOR, _ABOVE_QUIET_RANGE, _ABOVE_QUIET_MEAN = 0.3, (0.25, 6.0), 1.5


@lru_cache(256)
def _decay_weights(time: int, decay: float) -> tuple[Array, Array]:
    """The decay from frame j to frame i [time, time], and from the previous call's totals to frame i [time, 1]."""
    ages = np.subtract.outer(np.arange(time), np.arange(time))
    return np.tril(decay ** np.abs(ages)).astype(np.float32), (decay ** (ages[:, :1] + 1.0)).astype(np.float32)


def _leaky_mean(ops: Ops, x: Array, weight: Array, totals: Array, decay: float) -> tuple[Array, Array]:
    """The exponential moving average of `x` [batch, time, channels], with a `weight` for each frame.

    `totals` [batch, channels + 1] holds the weighted sums and the sum of weights. They decay, so nothing drifts.
    """
    batch, time, channels = x.shape
    within, carried = _decay_weights(time, decay)
    sums = ops.concat([x * weight, weight])
    sums = (within @ sums if time > 1 else sums) + ops.reshape(totals, (batch, 1, -1)) * carried
    means = sums[..., :channels] / (sums[..., channels:] + MIN_WEIGHT)
    return means, ops.reshape(sums[:, -1:], (batch, -1)) + ABOVE_SUBNORMAL


def _dynamics(ops: Ops, energy: Array, totals: Array) -> tuple[list[Array], Array]:
    """Each frame's level against the recent loud frames, and the quiet ones. Digital silence counts as neither."""
    audible, amplitude = energy / (energy + _SILENT_ENERGY), ops.sqrt(energy)
    means, totals = _leaky_mean(ops, ops.concat([energy, 1.0 / amplitude]), audible * audible, totals, _LEVEL_DECAY)
    below_loud = ops.log(energy / (means[..., :1] + _SILENT_ENERGY) + _BELOW_LOUD_FLOOR)
    above_quiet = ops.log(amplitude * means[..., 1:] + _ABOVE_QUIET_FLOOR)
    return [
        scaled(below_loud, *_BELOW_LOUD_SCALE),
        compressed(ops, above_quiet, *_ABOVE_QUIET_RANGE) - _ABOVE_QUIET_MEAN,
    ], totals


def front_end(ops: Ops, audio: Array, state: Sequence[Array]) -> tuple[Array, list[Array]]:
    joined = ops.concat([state[0], audio])
    timbre_and_pitch, changes, energy = frame_features(ops, *floored_spectra(ops, joined))
    dynamics, totals = _dynamics(ops, energy, state[1])
    return ops.concat([*timbre_and_pitch, *dynamics, *changes]), [joined[:, -WINDOW:], totals]


def network(
    ops: Ops, weights: Weights, features: Array, state: Sequence[Array], dropout: Dropout, decay: float
) -> tuple[Array, list[Array]]:
    moments = step_moments(ops, features)
    x, next_state = pyramid(ops, weights, features, state, dropout)
    speech = dense_rows(ops, weights, "speech.output", x)
    memory, totals = _leaky_mean(ops, ops.concat([x, moments]), ops.sigmoid(speech), state[PYRAMID_LAYERS], decay)
    hidden = ops.relu(dense_rows(ops, weights, "dense", ops.concat([x, memory])))
    outputs = dense_rows(ops, weights, "output", hidden)
    return ops.concat([outputs[..., :2], speech, outputs[..., 2:]]), [*next_state, totals]


def build(channels: Sequence[int], dense_units: int, decay: float, classes: int = 0) -> Cell:
    """The memory fades by `decay` each reading. `classes` is the number of extra outputs for training."""
    if not 0 <= decay < 1:
        raise ValueError("decay must be from 0 to below 1")
    weights, state = pyramid_shapes(_FEATURES, channels)
    remembered = channels[-1] + 2 * _FEATURES
    weights |= dense_shapes("speech.output", channels[-1], 1)
    weights |= dense_shapes("dense", channels[-1] + remembered, dense_units)
    weights |= dense_shapes("output", dense_units, 2 + classes)
    state["memory"] = (remembered + 1,)
    front_end_state = {"samples": (WINDOW,), "level": (3,)}
    return new_emotion_cell(weights, front_end, partial(network, decay=decay), front_end_state, state)
