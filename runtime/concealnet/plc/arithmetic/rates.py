"""Carries audio between a stream's rate and the model's, with no delay, and fills the band above the model's."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ...dsp.pcm import MODEL_RATE, Floats
from ...dsp.resampling import resampler
from ...nn.fourier import Transform
from ...nn.ops import Array, Ops
from ..settings import SILENT_LEVEL
from .levels import rms_level, saturated

NOISE_BLOCKS = 4
_HIGH_BAND_HZ = 7700


def prepare_tables(sample_rate: int) -> None:
    """Builds what gaps at this rate need, or the first lost packet would wait several milliseconds for it."""
    if sample_rate != MODEL_RATE:
        resampler(MODEL_RATE, sample_rate)
    if sample_rate > MODEL_RATE:
        _noise_tables(sample_rate)


def history_at_model_rate(ops: Ops, history: Array, sample_rate: int) -> Array:
    """`history` starts with the resampler's margin. The margin at its end is lost, so it is predicted."""
    if sample_rate == MODEL_RATE:
        return history
    down = resampler(sample_rate, MODEL_RATE)
    return ops.polyphase(ops.concat([history, predicted_margin(ops, history, sample_rate)]), down.matrix, down.block_in)


def predicted_margin(ops: Ops, history: Array, sample_rate: int) -> Array:
    """The samples after `history` that the resampler's filter reaches."""
    down = resampler(sample_rate, MODEL_RATE)
    recent = history[:, -down.block_in :]
    peak = ops.sqrt(ops.max(recent * recent))
    return ops.maximum(ops.minimum(ops.linear_prediction(recent, down.margin), peak), -peak)


def converted(ops: Ops, audio: Array, rate_in: int, rate_out: int) -> Array:
    """Whole blocks, with silence on both sides."""
    converter = resampler(rate_in, rate_out)
    margin = np.zeros((audio.shape[0], converter.margin), np.float32)
    return ops.polyphase(ops.concat([margin, audio, margin]), converter.matrix, converter.block_in)


def block_at_stream_rate(ops: Ops, padded: Array, sample_rate: int) -> Array:
    """One of the resampler's blocks, from as much at the model's rate with a margin on each side."""
    up = resampler(MODEL_RATE, sample_rate)
    return saturated(ops, ops.polyphase(padded, up.matrix, up.block_in))


def high_band(ops: Ops, history: Array, low_history: Array, sample_rate: int) -> tuple[Array, Array]:
    """Noise with the spectrum that `history` has above the model's band, and the treble level that goes with it.

    The noise is a loop of `NOISE_BLOCKS` blocks.
    """
    up, tables = resampler(MODEL_RATE, sample_rate), _noise_tables(sample_rate)
    spectrum, bins = ops.dft(history[:, -up.block_out :], tables.analysis), tables.analysis.bins
    real, imaginary = spectrum[:, tables.first_bin : bins], spectrum[:, bins + tables.first_bin :]
    magnitude = ops.sqrt(real * real + imaginary * imaginary)
    below = np.zeros((history.shape[0], tables.first_bin), np.float32)
    noise = ops.idft(ops.concat([below, magnitude * tables.cosines, below, magnitude * tables.sines]), tables.synthesis)
    return noise, _treble_level(ops, low_history[:, -up.block_in :])


def with_high_band(
    ops: Ops, block: Array, padded: Array, noise: Array, treble_level: Array, last_gain: Array
) -> tuple[Array, Array]:
    """Adds a block of `noise`, which falls as the treble of `padded` does. Returns the block, and the noise's gain."""
    gain = ops.minimum((_treble_level(ops, padded) - SILENT_LEVEL) / treble_level, np.float32(1))
    return saturated(ops, block + noise * (last_gain + (gain - last_gain) * _line(block.shape[-1]))), gain


def _treble_level(ops: Ops, audio: Array) -> Array:
    return rms_level(ops, audio[:, 1:] - audio[:, :-1])


class _NoiseTables(NamedTuple):
    analysis: Transform
    synthesis: Transform
    first_bin: int
    cosines: Floats  # of a random phase for each bin from there on
    sines: Floats


@cache
def _noise_tables(sample_rate: int) -> _NoiseTables:
    block = resampler(MODEL_RATE, sample_rate).block_out
    length = NOISE_BLOCKS * block
    window = np.hanning(block)
    window *= np.sqrt(length / window.dot(window))
    bins, first_bin = length // 2, math.ceil(_HIGH_BAND_HZ * length / sample_rate) - 1
    turns = np.exp(2j * np.pi * np.random.default_rng(0).random(bins + 1))[1 + first_bin :].astype(np.complex64)
    analysis, synthesis = (
        Transform(taps.astype(np.float32), bins, whole_bins=True) for taps in (window, np.ones(length))
    )
    return _NoiseTables(analysis, synthesis, first_bin, turns.real.copy(), turns.imag.copy())


@cache
def _line(length: int) -> Floats:
    return np.linspace(0, 1, length, dtype=np.float32)[None]
