"""Differentiable distances between signals."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from concealnet.dsp.concordance import concordance
from concealnet.dsp.spectra import hann, mel_triangles, rows_times
from concealnet.nn.ops import Array

from .tf_ops import TENSORFLOW

_POWER_FLOOR = 1e-6
_WINDOW = 512
_SHIFTS = _WINDOW // 2
_KILOHERTZ = 8
_BANDS = mel_triangles(48, 256).T
# Low bins count for more, as they do to the ear.
_BIN_WEIGHTS = (90 / np.arange(17, 273)).astype(np.float32)
_THIRD_OF_BIN = np.round(3 * np.log2(np.arange(1, 257) * 31.25 / 150))
_THIRD_OCTAVES = (_THIRD_OF_BIN[:, None] == np.arange(16)).astype(np.float32)  # from 150 Hz


def ccc_loss(target: Array, estimate: Array) -> Array:
    """1 - CCC (Eq. 1) of each row [batch, time], averaged."""
    return 1 - tf.reduce_mean(concordance(TENSORFLOW, target, estimate))


def band_power(audio: Array, window: int) -> Array:
    """[batch, samples] -> [batch, frames, window / 2], scaled so that white noise of level 1 gives 1."""
    taper = (hann(window) / np.sqrt(window * 3 / 8)).astype(np.float32)
    spectra = tf.signal.rfft(TENSORFLOW.frames(audio, window, window // 2) * taper)
    return (tf.square(tf.math.real(spectra)) + tf.square(tf.math.imag(spectra)))[..., 1:] + _POWER_FLOOR


def magnitude_loss(target: Array, estimate: Array, window: int) -> Array:
    """L1 on the square roots of short-time magnitudes."""
    return tf.reduce_mean(tf.abs(_compressed(band_power(target, window)) - _compressed(band_power(estimate, window))))


def random_shift(rng: np.random.Generator) -> Array:
    """If `SoundLoss`'s windows always lay alike on a gap, its level would learn to flutter in time with them."""
    return rng.integers(_SHIFTS, size=1, dtype=np.int32)


@dataclass(frozen=True)
class SoundLoss:
    """How different two signals [batch, samples] at level 1 sound. Each field weighs one term."""

    fine: float = 1.0  # compressed magnitudes, at the resolution of harmonics
    excess: float = 0.3  # the same, only where the estimate is too loud: added sound is worse than missing sound
    log: float = 0.15  # log magnitudes, which count the quiet valleys too
    bands: float = 1.0  # compressed band levels, which a wrong pitch does not disturb
    glaring: float = 0.0  # the same as a root mean square, in which one large error outweighs many small ones
    envelope: float = 0.0  # the course of each third of an octave, quiet or loud, which carries the words
    texture: float = 0.0  # how much the magnitudes vary: the other terms prefer a smooth, still spectrum, which buzzes
    quick: float = 0.5  # compressed magnitudes, at the resolution of clicks
    waveform: float = 0.1

    def __call__(self, target: Array, estimate: Array, wider: Array, shift: Array) -> Array:
        """`wider` is about a third of a second of the real audio around `target`. `shift` is a `random_shift`."""
        # XLA would compile a slice's gradient anew for each shift.
        target, estimate = (tf.roll(audio, -shift[0], 1)[:, :-_SHIFTS] for audio in (target, estimate))
        powers = [band_power(audio, _WINDOW) for audio in (target, estimate, wider)]
        return (
            tf.function(self._spectral, jit_compile=True)(*powers)
            + (self.texture and self.texture * _texture_loss(*powers[:2]))
            + self.quick * magnitude_loss(target, estimate, 128)
            + self.waveform * tf.reduce_mean(tf.abs(target - estimate))
        )

    def _spectral(self, target: Array, estimate: Array, wider: Array) -> Array:
        error = _compressed(estimate) - _compressed(target)
        by_bin = self.fine * tf.abs(error) + self.excess * tf.nn.relu(error)
        by_bin += self.log * tf.abs(tf.math.log(estimate / target))
        wanted, made = (_compressed(rows_times(TENSORFLOW, powers, _BANDS)) for powers in (target, estimate))
        return (
            tf.reduce_mean(by_bin * _BIN_WEIGHTS)
            + self.bands * tf.reduce_mean(tf.abs(made - wanted))
            + self.glaring * tf.reduce_mean(tf.sqrt(tf.reduce_mean(tf.square(made - wanted), [1, 2]) + 1e-8))
            + (self.envelope and self.envelope * _envelope_loss(target, estimate, wider))
        )


def _envelope_loss(*powers: Array) -> Array:
    """The error in each band's amplitude, against how much that amplitude varies in the wider audio."""
    wanted, made, wider = (tf.sqrt(rows_times(TENSORFLOW, part, _THIRD_OCTAVES)) for part in powers)
    error = tf.reduce_sum(tf.square(made - wanted), 1)
    variation = tf.reduce_sum(tf.square(wider - tf.reduce_mean(wider, 1, keepdims=True)), 1)
    return tf.reduce_mean(error / (error + 2 * variation + 0.01))


def _texture_loss(target: Array, estimate: Array) -> Array:
    wanted, made = _variation(_compressed(target)), _variation(_compressed(estimate))
    return sum(tf.reduce_mean(tf.abs(one - other)) for one, other in zip(wanted, made, strict=True))


def _variation(magnitudes: Array) -> tuple[Array, Array]:
    """The relative change from bin to bin, and from frame to frame, in each frame and kilohertz."""
    neighbours = tf.concat([magnitudes[..., 1:2], magnitudes[..., :-1]], -1)
    level, across, along = (
        tf.reduce_mean(tf.reshape(tf.abs(values), [*values.shape[:2], _KILOHERTZ, -1]), -1)
        for values in (magnitudes, magnitudes - neighbours, magnitudes[:, 1:] - magnitudes[:, :-1])
    )
    return across / level, 2 * along / (level[:, 1:] + level[:, :-1])


def _compressed(powers: Array) -> Array:
    return tf.sqrt(tf.sqrt(powers))
