"""Trains the paper's cell as it is used: inside the wrapper, fed its own predictions through packet-sized gaps."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import tensorflow as tf

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.nn.cell import FRAME_SAMPLES, Weights
from concealnet.nn.ops import Array
from concealnet.plc.arithmetic.levels import levelled_step
from concealnet.plc.cells.lstm import concealment_step
from concealnet.plc.predictors import level_of
from concealnet.plc.settings import StreamSettings
from concealnet_data.corpora.excerpts import Excerpts
from concealnet_data.simulation.markov import MarkovLoss

from ..losses import ccc_loss, magnitude_loss
from ..objective import Objective, Setup
from ..tf_ops import TENSORFLOW
from .generative import as_audio, as_frames, both_directions, zero_state

CELLS = ("lstm",)
_WARM_UP_FRAMES = 2
_QUIET_LEVEL = 1e-4


def build(
    setup: Setup, frames: int, packet_samples: Sequence[int], chains: Sequence[Sequence[float]], spectral_weight: float
) -> Objective:
    """Each example loses packets of one of `packet_samples`, by one of the (p_L, p_N) in `chains`."""
    samples, batch_size = frames * FRAME_SAMPLES, setup.stage.batch_size
    level_update = StreamSettings(**setup.recipe.stream).level_update
    excerpts = {split: Excerpts(setup.data.corpus.split(split)) for split in ("train", "valid")}

    def example(split: str, rng: np.random.Generator) -> tuple[Array, Array]:
        # The louder of two, since silence teaches little.
        audio = max((excerpts[split].draw(samples, rng) for _ in range(2)), key=level_of)
        chain = MarkovLoss(*chains[int(rng.integers(len(chains)))])
        lost = chain.samples(samples, int(rng.choice(packet_samples)), rng)
        return audio * (rng.choice([-1, 1]) / level_of(audio)), ~lost

    def batch(split: str, rng: np.random.Generator) -> Sequence[Array]:
        return [
            np.array(part, np.float32) for part in zip(*(example(split, rng) for _ in range(batch_size)), strict=True)
        ]

    def loss(weights: Weights, batch: Sequence[Array], seed: Array | None) -> Array:
        mask = batch[1]

        def one_direction(direction: str, audio: Array) -> Array:
            step = partial(concealment_step, TENSORFLOW, weights, direction=direction)
            state: Sequence[Array] = zero_state(setup.cell, batch_size)
            power, predictions = tf.zeros((batch_size, 1)), []
            for frame, received in zip(tf.unstack(as_frames(audio * mask)), tf.unstack(as_frames(mask)), strict=True):
                prediction, power, state = levelled_step(
                    TENSORFLOW, step, frame, received, power, state, level_update, _QUIET_LEVEL
                )
                predictions.append(prediction)
            scored = slice(_WARM_UP_FRAMES * FRAME_SAMPLES, None)
            target, predicted = audio[:, scored], as_audio(tf.stack(predictions))[:, scored]
            concealed = tf.where(mask[:, scored] > 0.5, target, predicted)
            return ccc_loss(target, predicted) + spectral_weight * magnitude_loss(target, concealed, 256)

        return both_directions(one_direction, batch[0])

    return Objective(batch, loss, batch_size * samples / MODEL_RATE)
