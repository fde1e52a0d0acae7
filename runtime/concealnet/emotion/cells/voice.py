"""The shipped emotion cell: causal convolutions over level-free voice features, and a fading memory of the speech."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...nn.cell import Cell, Shape, Weights, dense_shapes
from ...nn.ops import Array, Ops
from .layers import Dropout, causal_convolution, dense_rows, leaky_mean, new_emotion_cell
from .voice_features import FEATURES, STATE, voice_features

_LAYERS = 4  # each halves the rate, from 80 frames a second to 5
_KERNEL, _STRIDE = 4, 2


def _step_means(ops: Ops, x: Array) -> Array:
    """[batch, frames, channels] -> [batch, steps, channels]"""
    batch, _, channels = x.shape
    size = _STRIDE**_LAYERS
    means = np.full((1, size), 1 / size, np.float32) @ ops.reshape(x, (-1, size, channels))
    return ops.reshape(means, (batch, -1, channels))


def network(
    ops: Ops, weights: Weights, x: Array, state: Sequence[Array], dropout: Dropout, decay: float
) -> tuple[Array, list[Array]]:
    next_state, moments = [], _step_means(ops, ops.concat([x, (x * x - 1.0) * 0.5]))
    for layer in range(_LAYERS):
        x, earlier = causal_convolution(ops, weights, f"convolution{layer}", x, state[layer], _STRIDE)
        x = dropout(ops.relu(x)) if layer else ops.relu(x)
        next_state.append(earlier)
    speech = dense_rows(ops, weights, "speech.output", x)
    memory, totals = leaky_mean(ops, ops.concat([x, moments]), ops.sigmoid(speech), state[_LAYERS], decay)
    hidden = ops.relu(dense_rows(ops, weights, "dense", ops.concat([x, memory])))
    outputs = dense_rows(ops, weights, "output", hidden)
    return ops.concat([outputs[..., :2], speech, outputs[..., 2:]]), [*next_state, totals]


def build(channels: Sequence[int], dense_units: int, decay: float, classes: int = 0) -> Cell:
    """The memory fades by `decay` each reading. `classes` is the number of extra outputs for training."""
    if len(channels) != _LAYERS or not 0 <= decay < 1:
        raise ValueError(f"channels must list {_LAYERS} layers, and decay must be from 0 to below 1")
    weights: dict[str, Shape] = {}
    state: dict[str, Shape] = {}
    for layer, (inputs, outputs) in enumerate(zip([FEATURES, *channels], channels, strict=False)):
        weights |= dense_shapes(f"convolution{layer}", _KERNEL * inputs, outputs)
        state[f"earlier{layer}"] = ((_KERNEL - _STRIDE) * inputs,)
    weights |= dense_shapes("speech.output", channels[-1], 1)
    remembered = channels[-1] + 2 * FEATURES
    weights |= dense_shapes("dense", channels[-1] + remembered, dense_units)
    weights |= dense_shapes("output", dense_units, 2 + classes)
    state["memory"] = (remembered + 1,)
    return new_emotion_cell(weights, voice_features, partial(network, decay=decay), STATE, state)
