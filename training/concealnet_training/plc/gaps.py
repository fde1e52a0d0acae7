"""Trains the default cell to continue speech from one side of a gap."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.nn.cell import FRAME_SAMPLES, Weights
from concealnet.nn.ops import Array
from concealnet.plc.cells import pitch
from concealnet.plc.cells.decoder import steps
from concealnet.plc.cells.oscillator import NOISE_LOOP_WINDOWS
from concealnet.plc.cells.stft import PADDED
from concealnet.plc.settings import HISTORY_SAMPLES, StreamSettings, rising_ramp

from ..losses import SoundLoss, random_shift
from ..objective import Objective, Setup
from ..tf_ops import TENSORFLOW
from .gap_examples import add_earlier_gap, speech_sources

CELLS = ("pitch",)
_CONTEXT = 512  # of real audio on each side of the gap, which the loss's windows reach into
_LEAD = 2400  # of real audio before the gap, in the loss's wider view
_SHORT_STEPS, _LONG_STEPS = 8, 32
_SHORT_GAPS, _LONG_GAPS = [160, 320, 320, 320, 400, 480, 640, 640], [960, 1160, 1440, 1640, 1920, 2120, 2560, 3040]
_JITTER = 100  # of each length, or the level would learn to dip wherever a packet may end
_BACKWARD_SHARE = 0.2


def levelled(history: Array) -> tuple[Array, Array]:
    """`history` at level 1, and the level that scales it back. The runtime's floor is for audio on the int16 scale."""
    level = tf.sqrt(tf.reduce_mean(history * history, -1, keepdims=True) + 1e-12)
    return history / level, level


def build(setup: Setup, long_share: float = 0.2, long_weight: float = 0.5, **loss_weights: float) -> Objective:
    """Every example has a short gap. The first `long_share` of them are also continued through a long one."""
    batch_size, sound_loss = setup.stage.batch_size, SoundLoss(**loss_weights)
    long_count = max(1, round(batch_size * long_share))
    falling = rising_ramp(StreamSettings(**setup.recipe.stream).cross_fade_samples)[::-1]
    sources = speech_sources(setup.data)

    def gap_shapes(lengths: Sequence[int], count: int, frames: int, rng: np.random.Generator) -> Array:
        shapes = np.zeros((count, frames * FRAME_SAMPLES), np.float32)
        for shape, length in zip(
            shapes, rng.choice(lengths, count) + rng.integers(-_JITTER, _JITTER, count), strict=True
        ):
            shape[:length], shape[length : length + len(falling)] = 1, falling
        return shapes

    def batch(split: str, rng: np.random.Generator) -> Sequence[Array]:
        audio = sources[split].cuts(batch_size, _LEAD + _LONG_STEPS * FRAME_SAMPLES + _CONTEXT, rng)
        backward = (np.arange(batch_size) >= batch_size * (1 - _BACKWARD_SHARE)) & (np.arange(batch_size) >= long_count)
        audio[backward] = audio[backward, ::-1]
        histories = audio[:, _LEAD - HISTORY_SAMPLES : _LEAD].copy()
        for history, is_backward, draw in zip(histories, backward, rng.random(batch_size), strict=True):
            if draw < (0.85 if is_backward else 0.02):
                history[: -rng.integers(64, 400)] = 0  # Live, little of what follows a gap is known yet.
            elif not is_backward and draw < 0.14:
                add_earlier_gap(history, rng)
        short = gap_shapes(_SHORT_GAPS, batch_size, _SHORT_STEPS, rng)
        long = gap_shapes(_LONG_GAPS, long_count, _LONG_STEPS, rng)
        noise = (rng.integers(NOISE_LOOP_WINDOWS, size=(batch_size, 1)) * PADDED).astype(np.float32)
        return [histories, backward[:, None].astype(np.float32), audio, short, long, noise, random_shift(rng)]

    def spliced_loss(audio: Array, concealed: Array, shape: Array, shift: Array) -> Array:
        target = audio[:, _LEAD - _CONTEXT : _LEAD + shape.shape[1] + _CONTEXT]
        error = (concealed - target[:, _CONTEXT:-_CONTEXT]) * shape
        return sound_loss(target, target + tf.pad(error, [[0, 0], [_CONTEXT, _CONTEXT]]), audio, shift)

    def loss(weights: Weights, batch: Sequence[Array], seed: Array | None) -> Array:
        histories, backward, audio, short, long, noise, shift = batch
        histories, level = levelled(histories)
        first, hidden, progress, plan = pitch.onset(TENSORFLOW, weights, histories, backward, noise_start=noise)
        more, hidden, progress = steps(_SHORT_STEPS - pitch.ONSET_FRAMES, TENSORFLOW, weights, hidden, progress, plan)
        early = tf.concat([first, more], -1)
        # So far into a gap the phase is a matter of chance, and its gradient is noise.
        state = [tensor[:long_count] for tensor in (hidden, tf.stop_gradient(progress), plan)]
        late = tf.concat([early[:long_count], steps(_LONG_STEPS - _SHORT_STEPS, TENSORFLOW, weights, *state)[0]], -1)
        long_loss = spliced_loss(audio[:long_count], late * level[:long_count], long, shift)
        return spliced_loss(audio, early * level, short, shift) + long_weight * long_loss

    return Objective(batch, loss, batch_size * _SHORT_STEPS * FRAME_SAMPLES / MODEL_RATE)
