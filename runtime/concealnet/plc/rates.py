"""Carries a concealment from the model's rate to a stream's, with no delay and with its high band."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ..dsp.pcm import MODEL_RATE, Floats
from ..dsp.resampling import resampler
from ..nn.ops import NUMPY
from .extrapolation import Continuation, saturate
from .predictors import level_of
from .settings import SILENT_LEVEL

_PREDICTION_ORDER = 16
_PREDICTION_RIDGE = 1e-7
_HIGH_BAND_HZ = 7700
_NOISE_BLOCKS = 4


def prepare_tables(sample_rate: int) -> None:
    """Builds what gaps at this rate need, or the first lost packet would wait several milliseconds for it."""
    if sample_rate != MODEL_RATE:
        block = resampler(MODEL_RATE, sample_rate).block_out
        if sample_rate > MODEL_RATE:
            _noise_tables(block, sample_rate)


def history_at_model_rate(history: Floats, sample_rate: int) -> Floats:
    """`history` starts with the resampler's margin. The margin at its end is lost, so it is predicted."""
    down = resampler(sample_rate, MODEL_RATE)
    return down.convert(np.concatenate([history, _predicted(history[-down.block_in :], down.margin)]))


def _predicted(recent: Floats, length: int) -> Floats:
    """Linear prediction, fitted both ways in time, which keeps it from growing."""
    rows = NUMPY.frames(recent.astype(np.float64)[None], _PREDICTION_ORDER + 1, 1)[0]
    products = rows.T @ rows
    products += products[::-1, ::-1].copy()
    ridge = np.eye(_PREDICTION_ORDER) * (products[0, 0] * _PREDICTION_RIDGE + SILENT_LEVEL**2)
    taps = np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1])
    samples = np.concatenate([rows[-1, 1:], np.empty(length)])
    for index in range(length):
        samples[index + _PREDICTION_ORDER] = taps.dot(samples[index : index + _PREDICTION_ORDER])
    peak = np.abs(recent).max()
    return samples[_PREDICTION_ORDER:].clip(-peak, peak).astype(np.float32)


def converted(samples: Floats, rate_in: int, rate_out: int) -> Floats:
    """Whole blocks, with silence on both sides."""
    converter = resampler(rate_in, rate_out)
    margin = np.zeros(converter.margin, np.float32)
    return converter.convert(np.concatenate([margin, samples, margin]))


def at_stream_rate(
    low: Continuation, low_history: Floats, history: Floats, sample_rate: int, length: int
) -> Continuation:
    """The first `length` samples of `low` at `sample_rate`, with noise above their band that follows their loudness."""
    up = resampler(MODEL_RATE, sample_rate)
    blocks = np.empty((-(-length // up.block_in), up.block_out), np.float32)
    noise = _high_band_noise(history[-up.block_out :], sample_rate) if sample_rate > MODEL_RATE else None

    def progress() -> Iterator[int]:
        reference, gain = _treble_level(low_history[-up.block_in :]), 1.0
        for index, block in enumerate(blocks):
            start = index * up.block_in
            padded = low.read(max(start - up.margin, 0), start + up.block_in + up.margin)
            if index == 0:
                padded = np.concatenate([low_history[-up.margin :], padded])
            np.matmul(padded, up.matrix, block)
            if noise is not None:
                last_gain, gain = gain, min((_treble_level(padded) - SILENT_LEVEL) / reference, 1.0)
                block += noise[index % _NOISE_BLOCKS] * (last_gain + (gain - last_gain) * _line(up.block_out))
            saturate(block)
            yield (index + 1) * up.block_out

    return Continuation(blocks.ravel(), progress())


def _treble_level(samples: Floats) -> float:
    return level_of(samples[1:] - samples[:-1])


def _high_band_noise(recent: Floats, sample_rate: int) -> Floats:
    """A loop [blocks, len(recent)] with the spectrum that `recent` has above the model's band."""
    window, phases = _noise_tables(len(recent), sample_rate)
    length = _NOISE_BLOCKS * len(recent)
    spectrum = np.abs(np.fft.rfft(recent * window, length)) * phases
    return np.fft.irfft(spectrum, length).astype(np.float32).reshape(_NOISE_BLOCKS, -1)


@cache
def _noise_tables(block: int, sample_rate: int) -> tuple[Floats, np.ndarray[tuple[int, ...], np.dtype[np.complex64]]]:
    window = np.hanning(block)
    window *= np.sqrt(_NOISE_BLOCKS * block / window.dot(window))
    hertz = np.fft.rfftfreq(_NOISE_BLOCKS * block, 1 / sample_rate)
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(len(hertz))) * (hertz >= _HIGH_BAND_HZ)
    return window.astype(np.float32), phases.astype(np.complex64)


@cache
def _line(length: int) -> Floats:
    return np.linspace(0, 1, length, dtype=np.float32)
