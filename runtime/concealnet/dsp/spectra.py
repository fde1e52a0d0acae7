"""Windows, power spectra and mel bands."""

import numpy as np

from ..nn.ops import Array, Ops
from .pcm import Floats


def hann(length: int) -> Floats:
    window: Floats = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return window


def rows_times(ops: Ops, x: Array, matrix: Array) -> Array:
    """[batch, rows, n] times [n, m], as one flat product."""
    return ops.reshape(ops.reshape(x, (-1, x.shape[-1])) @ matrix, (*x.shape[:-1], matrix.shape[-1]))


def power(spectrum: Array) -> Array:
    squares, bins = spectrum * spectrum, spectrum.shape[-1] // 2
    return squares[..., :bins] + squares[..., bins:]


def mel_triangles(bands: int, bins: int) -> Floats:
    """[bands, bins]: overlapping triangles, evenly spaced in mel up to 8 kHz, that sum to one at each bin."""
    mels = np.log1p((np.arange(bins) + 0.5) * 8000 / bins / 700)
    centres = np.linspace(mels[0], mels[-1], bands)
    return np.array([np.interp(mels, centres, peak) for peak in np.eye(bands)], np.float32)
