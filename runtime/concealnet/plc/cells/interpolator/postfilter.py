"""Makes the inside of a long gap sound more like speech. Nothing here is learned, and training does not see it.

Where the network cannot know the sound, a spectral loss makes it hedge: its formants are blurred, and its treble is a
steady buzz. So away from the edges, weak treble gives way to noise of the same power, and the formants are sharpened.
"""

import numpy as np

from ....dsp.pcm import MODEL_RATE
from ....dsp.spectra import power, rows_times
from ....nn.ops import Array, Ops
from .stft import BINS, POWER_FLOOR, WINDOW

# These were chosen by the scores of validation speakers.
_STARTS_AT, _FULL_AFTER = 100, 200  # samples from the nearer edge, and then samples more
_NOISE_FROM_HZ = 2250, 2750
_TONE_POWER = np.float32(0.5)  # of a bin, at level 1. Well above it lie tones, which stay as they are.
_SHARPENING = 0.4
_BAND_BINS, _BAND_STEP = 9, 5  # Formants are about equally wide at all frequencies, so these bands are too.
_TILT_BINS = 51

_IS_TREBLE = np.interp(np.arange(BINS) * (MODEL_RATE / WINDOW), _NOISE_FROM_HZ, [0, 1]).astype(np.float32)
_CENTRES = np.arange(_BAND_STEP // 2, BINS, _BAND_STEP)
_OVERHANG = (_BAND_BINS - _BAND_STEP) // 2
_TO_BINS = np.array([np.interp(np.arange(BINS), _CENTRES, band) for band in np.eye(len(_CENTRES))], np.float32)
_IS_NEAR = np.abs(_CENTRES[:, None] - _CENTRES) <= _TILT_BINS / 2
_CONTRAST = (np.eye(len(_CENTRES)) - _IS_NEAR / _IS_NEAR.sum(0)).astype(np.float32)  # each band, less those near it


def postfilter(ops: Ops, loops: Array, noise_gains: Array, from_edge: Array) -> tuple[Array, Array]:
    """The gains [batch, frame, bin] of the mixed `loops`, which are spectra, and the new ones of the noise."""
    depth = ops.minimum(ops.relu(from_edge - _STARTS_AT) * (1 / _FULL_AFTER), np.float32(1))
    powers = power(loops)
    kept = 1 - depth * _IS_TREBLE * (_TONE_POWER / (powers + _TONE_POWER))
    kept_powers = powers * kept * kept
    moved = rows_times(ops, _band_means(ops, ops.relu(powers - kept_powers)), _TO_BINS)
    noise_powers = noise_gains * noise_gains + moved

    total = kept_powers + noise_powers + POWER_FLOOR
    contrast = rows_times(ops, ops.log(_band_means(ops, total)), _CONTRAST)
    gains = ops.exp(rows_times(ops, contrast * (depth * (_SHARPENING / 2)), _TO_BINS))
    gains = gains * ops.sqrt(ops.sum(total) / ops.sum(total * gains * gains))
    return kept * gains, ops.sqrt(noise_powers) * gains


def _band_means(ops: Ops, powers: Array) -> Array:
    rows = ops.reshape(powers, (-1, BINS))
    bands = ops.frames(ops.concat([rows[:, :_OVERHANG], rows, rows[:, -_OVERHANG:]]), _BAND_BINS, _BAND_STEP)
    return ops.reshape(ops.sum(bands), (*powers.shape[:-1], -1)) * (1 / _BAND_BINS)
