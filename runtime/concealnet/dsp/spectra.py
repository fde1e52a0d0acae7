"""Fourier transforms as matrices, which every backend multiplies quickly."""

import numpy as np

from ..nn.ops import Array, Ops
from .pcm import Floats


def hann(length: int) -> Floats:
    window: Floats = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return window


def dft_matrix(window: Floats, bins: int) -> Floats:
    """[len(window), 2 * bins]: real parts, then imaginary. Bin k lies at (k + 1/2) / bins of the Nyquist frequency.

    With `2 * bins` at least the window's length, and no window, its transpose divided by `bins` is its inverse.
    """
    angles = np.pi * np.outer(np.arange(len(window)), np.arange(bins) + 0.5) / bins
    matrix: Floats = np.concatenate([np.cos(angles), -np.sin(angles)], 1) * window[:, None]
    return matrix.astype(np.float32)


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
