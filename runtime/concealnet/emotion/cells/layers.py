"""What the emotion cells share: their step, their outputs and their causal layers.

Each layer takes any whole number of steps with the state before them, so one definition serves training and streaming.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ...nn.cell import NEXT, Cell, Entry, Shape, Weights, dense
from ...nn.ops import Array, Ops

STEP_SAMPLES = 3200  # five readings a second
DIMENSIONS = ("arousal", "valence")
SPEECH_THRESHOLD = 0.5  # on the probability of speech
_MIN_WEIGHT = 1e-3  # an empty mean is 0
_ABOVE_SUBNORMAL = 1e-20  # totals that decay through a long silence would turn subnormal, which is slow

Dropout = Callable[[Array], Array]


@dataclass(frozen=True)
class EmotionCell(Cell):
    """Exposes the step's front end and network separately, so that training computes the features only once.

    `front_end(ops, audio, state)` has no weights: [batch, samples] -> ([batch, frames, features], state).
    `network(ops, weights, features, state, dropout)` -> ([batch, steps, outputs], state). Its outputs are arousal,
    valence and the logit of speech, and then any logits that only training uses.
    """

    front_end: Callable[[Ops, Array, Sequence[Array]], tuple[Array, list[Array]]]
    network: Callable[[Ops, Weights, Array, Sequence[Array], Dropout], tuple[Array, list[Array]]]
    front_end_state: Mapping[str, Shape]
    network_state: Mapping[str, Shape]


def new_emotion_cell(
    weights: Mapping[str, Shape],
    front_end: Callable[..., tuple[Array, list[Array]]],
    network: Callable[..., tuple[Array, list[Array]]],
    front_end_state: Mapping[str, Shape],
    network_state: Mapping[str, Shape],
) -> EmotionCell:
    def step(ops: Ops, weights: Weights, audio: Array, *state: Array) -> tuple[Array, ...]:
        features, front_end_next = front_end(ops, audio, state[: len(front_end_state)])
        outputs, network_next = network(ops, weights, features, state[len(front_end_state) :], no_dropout)
        outputs = ops.reshape(outputs, (-1, outputs.shape[-1]))
        return outputs[:, :2], ops.sigmoid(outputs[:, 2:3]), *front_end_next, *network_next

    state = {**front_end_state, **network_state}
    entry = Entry(step, {"audio": (STEP_SAMPLES,), **state}, ("emotion", "speech", *(NEXT + name for name in state)))
    return EmotionCell(weights, {"step": entry}, front_end, network, front_end_state, network_state)


def prefixed(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    """For a cell that holds another one's weights."""
    return {prefix + name: value for name, value in named.items()}


def unprefixed(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)}


def no_dropout(x: Array) -> Array:
    return x


def dense_rows(ops: Ops, weights: Weights, name: str, x: Array) -> Array:
    """A dense layer on [batch, time, channels], as one flat product."""
    return ops.reshape(dense(weights, name, ops.reshape(x, (-1, x.shape[-1]))), (*x.shape[:-1], -1))


def causal_convolution(
    ops: Ops, weights: Weights, name: str, x: Array, earlier: Array, stride: int = 1
) -> tuple[Array, Array]:
    """`x` is [batch, time, channels]. `earlier` holds the previous frames that the kernel needs, flattened."""
    batch, _, channels = x.shape
    joined = ops.concat([earlier, ops.reshape(x, (batch, -1))])
    patches = ops.frames(joined, earlier.shape[-1] + stride * channels, stride * channels)
    return dense_rows(ops, weights, name, patches), joined[:, -earlier.shape[-1] :]


@lru_cache(256)
def _decay_weights(time: int, decay: float) -> tuple[Array, Array]:
    """The decay from frame j to frame i [time, time], and from the previous call's totals to frame i [time, 1]."""
    ages = np.subtract.outer(np.arange(time), np.arange(time))
    return np.tril(decay ** np.abs(ages)).astype(np.float32), (decay ** (ages[:, :1] + 1.0)).astype(np.float32)


def leaky_mean(ops: Ops, x: Array, weight: Array, totals: Array, decay: float) -> tuple[Array, Array]:
    """The exponential moving average of `x` [batch, time, channels], with a `weight` for each frame.

    `totals` [batch, channels + 1] holds the weighted sums and the sum of weights. They decay, so nothing drifts.
    """
    batch, time, channels = x.shape
    within, carried = _decay_weights(time, decay)
    sums = ops.concat([x * weight, weight])
    sums = (within @ sums if time > 1 else sums) + ops.reshape(totals, (batch, 1, -1)) * carried
    means = sums[..., :channels] / (sums[..., channels:] + _MIN_WEIGHT)
    return means, ops.reshape(sums[:, -1:], (batch, -1)) + _ABOVE_SUBNORMAL
