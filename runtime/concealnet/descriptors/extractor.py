"""Acoustic descriptors of a voice for personal profiles: MFCCs, and others of the kind that eGeMAPS defines."""

from functools import cache

import numpy as np

from ..dsp.pcm import MODEL_RATE, Floats
from ..dsp.spectra import hann
from ..nn.ops import NUMPY
from .voicing import VOICE_WINDOW, VOICED_NAMES, Voicing

HOP = 320
BLOCK_SAMPLES = 6400  # 2.5 blocks a second
SPECTRUM_WINDOW = 512
WIDEBAND_HZ, NARROWBAND_HZ = MODEL_RATE // 2, 3400  # a telephone line passes the second
MFCC_COUNT, MEL_BANDS = 13, 26
SPECTRAL_NAMES = (
    *(f"mfcc{index}" for index in range(MFCC_COUNT)),
    "loudness",
    "alpha_ratio_db",
    "hammarberg_index_db",
    "slope_0_500",
    "slope_500_1500",
    "flux",
)
NAMES = (*SPECTRAL_NAMES, "voiced", *VOICED_NAMES)
VOICED = NAMES.index("voiced")

_HERTZ = np.fft.rfftfreq(SPECTRUM_WINDOW, 1 / MODEL_RATE)
_FLOOR = 1e-10
_TYPICAL_VOICE = (30.0, 0.01, 0.8, 10.0, 3.0, 500.0, 1500.0, 2500.0)  # stands in until the first voiced frame


def _band(low_hz: float, high_hz: float) -> slice:
    return slice(*np.searchsorted(_HERTZ, [low_hz, high_hz]))


@cache
def _tables(bandwidth_hz: int) -> tuple[Floats, Floats, Floats]:
    """HTK's mel triangles, the orthonormal DCT, and the least-squares slopes of two bands, in dB for each kHz."""
    corners = 700 * np.expm1(np.linspace(0, np.log1p(bandwidth_hz / 700), MEL_BANDS + 2))
    mels = np.column_stack([np.interp(_HERTZ, corners[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)])
    cosines = np.cos(np.pi * np.outer(np.arange(MEL_BANDS) + 0.5, np.arange(MFCC_COUNT)) / MEL_BANDS)
    slopes = np.zeros((len(_HERTZ), 2))
    for column, band in enumerate((_band(0, 500), _band(500, 1500))):
        centred = (_HERTZ[band] - _HERTZ[band].mean()) / 1000
        slopes[band, column] = centred / centred.dot(centred)
    return mels, cosines / np.linalg.norm(cosines, axis=0), slopes


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(np.maximum(power, _FLOOR))


def spectral_descriptors(frames: Floats, bandwidth_hz: int) -> Floats:
    """[1 + frames, 512] -> [frames, SPECTRAL_NAMES]. The first frame is needed only for the spectral flux."""
    mels, cosines, slopes = _tables(bandwidth_hz)
    magnitude = np.abs(np.fft.rfft(frames * hann(SPECTRUM_WINDOW))) * (bandwidth_hz >= _HERTZ)
    shape = magnitude / (np.linalg.norm(magnitude, axis=1, keepdims=True) + _FLOOR)
    power = np.square(magnitude[1:])
    bands = power @ mels
    columns = [
        _decibels(bands) @ cosines,
        np.cbrt(bands).mean(axis=1),
        _decibels(power[:, _band(50, 1000)].sum(axis=1)) - _decibels(power[:, _band(1000, 5000)].sum(axis=1)),
        _decibels(power[:, _band(0, 2000)].max(axis=1)) - _decibels(power[:, _band(2000, 5000)].max(axis=1)),
        _decibels(power) @ slopes,
        np.linalg.norm(np.diff(shape, axis=0), axis=1),
    ]
    return np.column_stack(columns)


class DescriptorExtractor:
    """One stream's descriptors, up to `bandwidth_hz`. Each call takes the next block, of 6,400 samples at 16 kHz."""

    def __init__(self, bandwidth_hz: int = WIDEBAND_HZ) -> None:
        self._bandwidth_hz = bandwidth_hz
        self._earlier: Floats | None = None
        self._voicing = Voicing(bandwidth_hz)
        self._means = np.concatenate([np.zeros(VOICED + 1), _TYPICAL_VOICE])

    def frames(self, block: Floats) -> Floats:
        """[20, NAMES], of windows of 60 ms that end 20 ms apart. An unvoiced frame's VOICED_NAMES are NaN."""
        margin = (VOICE_WINDOW - SPECTRUM_WINDOW) // 2
        earlier = block[VOICE_WINDOW:0:-1] if self._earlier is None else self._earlier
        audio = np.concatenate([earlier, block], dtype=np.float64)
        self._earlier = audio[len(block) :]
        voice = self._voicing.describe(NUMPY.frames(audio[None, HOP:], VOICE_WINDOW, HOP)[0])
        windows = NUMPY.frames(audio[None, margin:-margin], SPECTRUM_WINDOW, HOP)[0]
        spectral = spectral_descriptors(windows, self._bandwidth_hz)
        return np.column_stack([spectral, ~np.isnan(voice[:, 0]), voice])

    def means(self, block: Floats) -> Floats:
        """[NAMES]. Pitch, formants and the like are those of the voiced frames, and are held through a pause."""
        frames = self.frames(block)
        counts = np.count_nonzero(~np.isnan(frames), axis=0)
        self._means = np.where(counts, np.nansum(frames, axis=0) / np.maximum(counts, 1), self._means)
        return self._means
