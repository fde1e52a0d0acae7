"""The paper's generative network G, unrolled over time, in both directions."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from concealnet.nn.cell import FRAME_SAMPLES, Cell, Weights
from concealnet.nn.ops import Array
from concealnet.plc.cells.lstm import ENTRY_DIRECTIONS, generative_step

from ..tf_ops import TENSORFLOW


def zero_state(cell: Cell, batch_size: int) -> list[Array]:
    """z_0 of Eq. 5: a silent prediction, then the recurrent state."""
    entry = cell.entries["step"]
    return [tf.zeros((batch_size, *entry.inputs[name])) for name in entry.state]


def both_directions(loss: Callable[[str, Array], Array], audio: Array) -> Array:
    """The backward network learns from the same audio [batch, samples], reversed."""
    forward, backward = ENTRY_DIRECTIONS.values()
    return (loss(forward, audio) + loss(backward, audio[:, ::-1])) / 2


def as_frames(audio: Array) -> Array:
    """[batch, samples] -> [time, batch, 100]"""
    return tf.transpose(tf.reshape(audio, [audio.shape[0], -1, FRAME_SAMPLES]), [1, 0, 2])


def as_audio(frames: Array) -> Array:
    """[time, batch, 100] -> [batch, samples]"""
    return tf.reshape(tf.transpose(frames, [1, 0, 2]), [frames.shape[1], -1])


def generate(cell: Cell, weights: Weights, direction: str, frames: Array, dropout: float, seed: Array | None) -> Array:
    """G(x): for each of `frames` [time, batch, 100], the prediction of the one after it."""

    def step(state: Sequence[Array], inputs: tuple[Array, Array]) -> list[Array]:
        frame, time = inputs
        layers = iter(range(len(state)))

        def drop(x: Array) -> Array:
            return tf.nn.experimental.stateless_dropout(x, dropout, seed + tf.stack([time, next(layers)]))

        dropping = drop if seed is not None and dropout else None
        prediction, recurrent = generative_step(TENSORFLOW, weights, direction, frame, state[1:], dropping)
        return [prediction, *recurrent]

    times = np.arange(frames.shape[0], dtype=np.int64)
    return tf.scan(step, (frames, times), zero_state(cell, frames.shape[1]))[0]
