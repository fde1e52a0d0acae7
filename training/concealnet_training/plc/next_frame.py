"""The paper's training: predict each next frame, plainly or under stress (Eq. 2)."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.nn.cell import FRAME_SAMPLES, Weights
from concealnet.nn.ops import Array
from concealnet.plc.predictors import level_of
from concealnet_data.corpora.excerpts import Excerpts

from ..losses import ccc_loss
from ..objective import Objective, Setup
from .generative import as_frames, both_directions, generate

CELLS = ("lstm",)
_LEVEL_SAMPLES = 3 * MODEL_RATE


def stressed_loss(generator: Callable[[Array, int], Array], frames: Array, depth: int) -> Array:
    """Eq. 2: G is applied `depth` times over, and pass i is scored against the input i frames later.

    At depth 1 this is the plain loss. The batch is scored as one signal, so that a short segment of silence counts
    for as little as it would within a long one.
    """
    loss, generated = 0.0, frames
    for i in range(1, depth + 1):
        generated = generator(generated[:-1], i)
        loss += (
            2 ** (i - 1) / (2**depth - 1) * ccc_loss(tf.reshape(frames[i:], [1, -1]), tf.reshape(generated, [1, -1]))
        )
    return loss


def build(setup: Setup, segment_seconds: float, stress_depth: int = 1, dropout: float = 0.0) -> Objective:
    samples = round(segment_seconds * MODEL_RATE / FRAME_SAMPLES) * FRAME_SAMPLES
    excerpts = {split: Excerpts(setup.data.corpus.split(split)) for split in ("train", "valid")}

    def segment(split: str, rng: np.random.Generator) -> Array:
        """At the level of the seconds around it, as the stream's slow level would give it."""
        around = excerpts[split].draw(max(samples, _LEVEL_SAMPLES), rng)
        start = rng.integers(len(around) - samples + 1)
        return around[start : start + samples] / level_of(around)

    def batch(split: str, rng: np.random.Generator) -> Sequence[Array]:
        return [np.stack([segment(split, rng) for _ in range(setup.stage.batch_size)])]

    def loss(weights: Weights, batch: Sequence[Array], seed: Array | None) -> Array:
        def one_direction(direction: str, audio: Array) -> Array:
            def generator(frames: Array, index: int) -> Array:
                own_seed = None if seed is None else seed * index
                return generate(setup.cell, weights, direction, frames, dropout, own_seed)

            return stressed_loss(generator, as_frames(audio), stress_depth)

        return both_directions(one_direction, batch[0])

    return Objective(batch, loss, setup.stage.batch_size * segment_seconds)
