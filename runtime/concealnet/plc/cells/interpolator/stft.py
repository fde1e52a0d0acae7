"""The interpolator's short-time transform: windows of 20 ms, long enough to resolve a low voice's harmonics."""

import numpy as np

from ....dsp.spectra import hann, mel_triangles, rows_times
from ....nn.fourier import Transform
from ....nn.ops import Array, Ops

HOP = BINS = 160
WINDOW = 2 * HOP
BANDS = 32
POWER_FLOOR = np.float32(1e-6)
HANN = hann(WINDOW).astype(np.float32)
BANDS_TO_BINS = mel_triangles(BANDS, BINS)
BAND_MEANS = np.ascontiguousarray((BANDS_TO_BINS / BANDS_TO_BINS.sum(1, keepdims=True)).T)
STFT = Transform(np.sqrt(HANN), BINS)


def band_levels(ops: Ops, powers: Array) -> Array:
    """[..., 160] -> [..., 32]: the log of each band's mean power."""
    return ops.log(rows_times(ops, powers, BAND_MEANS) + POWER_FLOOR)
