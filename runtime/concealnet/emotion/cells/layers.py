"""What the emotion cells share: their step, their outputs and their causal layers.

Each layer takes any whole number of steps with the state before them, so one definition serves training and streaming.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...nn.cell import NEXT, Cell, Entry, Shape, Weights, dense, dense_shapes
from ...nn.ops import Array, Ops

STEP_SAMPLES = 3200  # five readings a second
DIMENSIONS = ("arousal", "valence")
SPEECH_THRESHOLD = 0.5  # on the probability of speech
MIN_WEIGHT = 1e-3  # added to the weights of a running mean, so that an empty one is 0
ABOVE_SUBNORMAL = 1e-20  # added to decaying sums, because subnormal numbers are slow
PYRAMID_LAYERS = 4
_KERNEL, _STRIDE = 4, 2
STEP_FRAMES = _STRIDE**PYRAMID_LAYERS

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


def pyramid(
    ops: Ops, weights: Weights, x: Array, state: Sequence[Array], dropout: Dropout
) -> tuple[Array, list[Array]]:
    """Strided causal convolutions, which bring 80 frames a second down to one for each step."""
    next_state = []
    for layer in range(PYRAMID_LAYERS):
        x, earlier = causal_convolution(ops, weights, f"convolution{layer}", x, state[layer], _STRIDE)
        x = dropout(ops.relu(x)) if layer else ops.relu(x)
        next_state.append(earlier)
    return x, next_state


def pyramid_shapes(features: int, channels: Sequence[int]) -> tuple[dict[str, Shape], dict[str, Shape]]:
    """Of its weights, and of its state."""
    if len(channels) != PYRAMID_LAYERS:
        raise ValueError(f"channels must list {PYRAMID_LAYERS} layers")
    weights: dict[str, Shape] = {}
    state: dict[str, Shape] = {}
    for layer, (inputs, outputs) in enumerate(zip([features, *channels], channels, strict=False)):
        weights |= dense_shapes(f"convolution{layer}", _KERNEL * inputs, outputs)
        state[f"earlier{layer}"] = ((_KERNEL - _STRIDE) * inputs,)
    return weights, state


def step_moments(ops: Ops, x: Array) -> Array:
    """Each step's mean and mean square of standardized frames, both centred: [batch, steps, 2 * channels]."""
    batch, _, channels = x.shape
    moments = ops.reshape(ops.concat([x, (x * x - 1.0) * 0.5]), (-1, STEP_FRAMES, 2 * channels))
    means = np.full((1, STEP_FRAMES), 1 / STEP_FRAMES, np.float32) @ moments
    return ops.reshape(means, (batch, -1, 2 * channels))
