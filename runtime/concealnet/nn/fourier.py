"""The Fourier transform of `Ops`. By default its bins lie on a half-bin grid, so none is at 0 Hz or at Nyquist."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.floating[Any]]
_LARGEST_MATRIX_BINS = 256  # up to here, numpy multiplies by the matrix sooner than it takes an FFT


def dft_matrix(window: _Floats, bins: int, offset: float = 0.5) -> _Floats:
    """[len(window), 2 * bins]: real parts, then imaginary. Bin k lies at (k + offset) / bins of Nyquist.

    On the half-bin grid, with no window and `2 * bins` samples at most, its transpose divided by `bins` is its inverse.
    """
    angles = np.pi * np.outer(np.arange(len(window)), np.arange(bins) + offset) / bins
    matrix: _Floats = np.concatenate([np.cos(angles), -np.sin(angles)], 1) * window[:, None]
    return matrix.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Transform:
    """What `Ops.dft` and `Ops.idft` compute: `dft_matrix(window, bins) / sqrt(bins)`, and its transpose.

    Both apply `window`, so with the root of a Hann window, frames half a window apart overlap-add back to the signal.
    `padding` zeros follow each spectrum, and each frame that `idft` makes.
    """

    window: _Floats
    bins: int
    padding: int = 0
    whole_bins: bool = False  # from the first bin above 0 Hz to Nyquist, in place of the half-bin grid

    @cached_property
    def analysis(self) -> _Floats:
        matrix = dft_matrix(self.window, self.bins, 1 if self.whole_bins else 0.5) / np.float32(np.sqrt(self.bins))
        return np.pad(matrix, ((0, 0), (0, self.padding)))

    @cached_property
    def synthesis(self) -> _Floats:
        matrix = np.ascontiguousarray(np.pad(self.analysis.T, ((0, 0), (0, self.padding))))
        if self.whole_bins:
            matrix[self.bins - 1] /= 2  # Every other bin also stands for its mirror image.
        return matrix


def _rows_times(rows: _Floats, matrix: _Floats) -> _Floats:
    product: _Floats = (rows.reshape(-1, rows.shape[-1]) @ matrix).reshape(*rows.shape[:-1], -1)
    return product


def dft(frames: _Floats, transform: Transform) -> _Floats:
    bins = transform.bins
    if bins <= _LARGEST_MATRIX_BINS or transform.padding:
        return _rows_times(frames, transform.analysis)
    # The half-bin grid is the odd bins of a transform twice as long.
    step = 1 if transform.whole_bins else 2
    spectra = np.fft.rfft(frames * transform.window, 2 * step * bins)[..., 1::step] * bins**-0.5
    return np.concatenate([spectra.real, spectra.imag], -1, dtype=np.float32)


def idft(spectra: _Floats, transform: Transform) -> _Floats:
    bins = transform.bins
    if bins <= _LARGEST_MATRIX_BINS or transform.padding:
        return _rows_times(spectra, transform.synthesis)
    step = 1 if transform.whole_bins else 2
    spread = np.zeros((*spectra.shape[:-1], step * bins + 1), np.complex64)
    spread.real[..., 1::step], spread.imag[..., 1::step] = spectra[..., :bins], spectra[..., bins:]
    frames = np.fft.irfft(spread)[..., : len(transform.window)]
    product: _Floats = np.multiply(frames, transform.window * (step * bins**0.5), dtype=np.float32)
    return product
