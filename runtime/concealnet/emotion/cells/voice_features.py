"""Timbre, pitch and dynamics of a voice, 80 times a second. All are ratios, so the recording's gain changes none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...dsp.pcm import MODEL_RATE, Floats
from ...dsp.spectra import hann, mel_triangles, power, rows_times
from ...nn.ops import Array, Ops
from .layers import leaky_mean

WINDOW, HOP = 512, 200
CEPSTRA = 32  # they come first
_BINS = WINDOW // 2
_MELS, _FLATNESS_BANDS, _PITCHES, _PITCH_CURVES = 48, 5, 64, 6
FEATURES = CEPSTRA + _FLATNESS_BANDS + _PITCH_CURVES + 6
STATE = {"samples": (WINDOW,), "level": (3,)}

_ROWS, _COLUMNS = 16, 32  # the transform's two factors
_EDGE_MELS = 2  # left out at each end: hum, and the top of the band, which every resampler treats differently
_PRE_EMPHASIS_CORNER_HZ = 300
_LIFTER_EXPONENT = 0.75  # gives all cepstra about the same spread
_LOWEST_PITCH_HZ, _PITCH_OCTAVES = 70, 3
_SIEVE_HARMONICS = (1, 2, 3, 5, 7)
_PITCH_SHARPNESS = 40.0  # of the softmax over the pitch candidates
_CLARITY_GAIN = 4.0  # brings a clear voice's salience near 1
_LEVEL_DECAY = 0.995  # a time constant of 2.5 s
_SILENT_POWER = 1e-12
_SILENT_ENERGY = 1e-6
_DYNAMIC_RANGE = 1e-6  # a floor 60 dB below each frame's mean power
_BELOW_LOUD_FLOOR, _ABOVE_QUIET_FLOOR, _FLUX_FLOOR = 1e-5, 0.3, 0.1  # added before each one's logarithm

# The (gain, offset) that brings each feature of speech near a mean of 0 and a spread of 1.
_FLATNESS_SCALE = (5.0, 1.5)
_CLARITY_SCALE = (10.0, -2.0)
_BELOW_LOUD_SCALE = (0.7, 0.7)
_FLUX_SCALE = (2.0, 1.0)
_PITCH_CURVE_GAIN = 1.5
# Features with long tails are compressed by tanh: (gain before it, limit).
_GLIDE_RANGE = (4.0, 3.0)
_LEVEL_CHANGE_RANGE = (0.7, 3.0)
_ABOVE_QUIET_RANGE, _ABOVE_QUIET_MEAN = (0.25, 6.0), 1.5


@dataclass(frozen=True)
class _Tables:
    window: Floats
    first_pass: Floats
    twiddle_cos: Floats
    twiddle_sin: Floats
    second_pass: Floats
    mels: Floats
    cosines: Floats
    bands: Floats
    sieve: Floats
    pitch_curves: Floats


def _harmonic_sieve(hertz: Floats, pitches: Floats) -> Floats:
    """[bins, pitches]: cosine lobes on the first and the prime harmonics, and troughs beside them, as in SWIPE'."""
    harmonic = hertz[:, None] / pitches
    distance = np.abs(harmonic[..., None] - np.array(_SIEVE_HARMONICS))
    lobes = np.where(distance < 0.25, 1.0, np.where(distance < 0.75, 0.5, 0.0)).sum(-1)
    sieve = np.cos(2 * np.pi * harmonic) * lobes / np.sqrt(hertz[:, None])
    sieve -= (lobes > 0) * sieve.sum(0) / (lobes > 0).sum(0)  # A flat spectrum has no pitch.
    unit: Floats = sieve / np.linalg.norm(sieve, axis=0)
    return unit


@cache
def _tables() -> _Tables:
    hertz = (np.arange(_BINS) + 0.5) * MODEL_RATE / WINDOW
    first = -2 * np.pi * np.outer(np.arange(_ROWS) + 0.5, np.arange(_ROWS)) / _ROWS
    twiddle = -2 * np.pi * np.outer(np.arange(_ROWS) + 0.5, np.arange(_COLUMNS)) / WINDOW
    second = -2 * np.pi * np.outer(np.arange(_COLUMNS), np.arange(_COLUMNS // 2)) / _COLUMNS
    triangles = mel_triangles(_MELS + 2 * _EDGE_MELS, _BINS)[_EDGE_MELS:-_EDGE_MELS]
    mels = (triangles * (hertz + _PRE_EMPHASIS_CORNER_HZ) / 1000).T
    orders = np.arange(1, CEPSTRA + 1)
    cosines = np.cos(np.pi * np.outer(np.arange(_MELS) + 0.5, orders) / _MELS) * orders**_LIFTER_EXPONENT / _MELS
    bands = mel_triangles(_FLATNESS_BANDS + 3, _BINS)[1:-2].T
    octaves = np.linspace(0, _PITCH_OCTAVES, _PITCHES)
    curves = np.cos(np.pi * np.outer(octaves / _PITCH_OCTAVES, np.arange(1, _PITCH_CURVES + 1)))
    tables = (
        hann(WINDOW),
        np.concatenate([np.cos(first), np.sin(first)]),
        np.cos(twiddle),
        np.sin(twiddle),
        np.block([[np.cos(second), np.sin(second)], [-np.sin(second), np.cos(second)]]),
        mels,
        cosines,
        bands / bands.sum(0),
        _harmonic_sieve(hertz, _LOWEST_PITCH_HZ * 2**octaves),
        np.column_stack([curves, np.cos(2 * np.pi * octaves), np.sin(2 * np.pi * octaves)]),
    )
    return _Tables(*(np.ascontiguousarray(table, np.float32) for table in tables))


def power_spectra(ops: Ops, frames: Array) -> Array:
    """[batch, time, 512] -> [batch, time, 256], on the bins of `dft_matrix`.

    In two Cooley-Tukey passes, because one matrix would add a megabyte to each graph.
    """
    tables = _tables()
    halfway = tables.first_pass @ ops.reshape(frames * tables.window, (-1, _ROWS, _COLUMNS))
    real, imaginary, cos, sin = halfway[:, :_ROWS], halfway[:, _ROWS:], tables.twiddle_cos, tables.twiddle_sin
    turned = ops.concat([real * cos - imaginary * sin, real * sin + imaginary * cos])
    shuffled = power(rows_times(ops, turned, tables.second_pass))
    return ops.reshape(ops.transpose(shuffled, (0, 2, 1)), (*frames.shape[:2], _BINS))


def _scaled(x: Array, gain: float, offset: float) -> Array:
    return x * gain + offset


def _compressed(ops: Ops, x: Array, gain: float, limit: float) -> Array:
    return ops.tanh(x * gain) * limit


def _pitch(ops: Ops, roots: Array) -> list[Array]:
    """Pitch, its clarity and its slope. A softmax picks the pitch, because an argmax would make the readings jump."""
    tables = _tables()
    salience = rows_times(ops, roots, tables.sieve) / ops.sqrt(ops.sum(roots * roots))
    clarity = ops.max(salience)
    odds = ops.exp((salience - clarity) * _PITCH_SHARPNESS)
    curves = rows_times(ops, odds, tables.pitch_curves) * (clarity * _CLARITY_GAIN / ops.sum(odds))
    # The slope is the change in the pitch's angle on the chroma circle, which octave errors do not affect.
    cos, sin = curves[..., -2:-1], curves[..., -1:]
    glide = sin[:, 1:] * cos[:, :-1] - cos[:, 1:] * sin[:, :-1]
    return [
        curves[:, 1:, :_PITCH_CURVES] * _PITCH_CURVE_GAIN,
        _scaled(clarity[:, 1:], *_CLARITY_SCALE),
        _compressed(ops, glide, *_GLIDE_RANGE),
    ]


def _dynamics(ops: Ops, energy: Array, totals: Array) -> tuple[list[Array], Array]:
    """Each frame's level against the recent loud frames, and the quiet ones. Digital silence counts as neither."""
    audible, amplitude = energy / (energy + _SILENT_ENERGY), ops.sqrt(energy)
    means, totals = leaky_mean(ops, ops.concat([energy, 1.0 / amplitude]), audible * audible, totals, _LEVEL_DECAY)
    below_loud = ops.log(energy / (means[..., :1] + _SILENT_ENERGY) + _BELOW_LOUD_FLOOR)
    above_quiet = ops.log(amplitude * means[..., 1:] + _ABOVE_QUIET_FLOOR)
    return [
        _scaled(below_loud, *_BELOW_LOUD_SCALE),
        _compressed(ops, above_quiet, *_ABOVE_QUIET_RANGE) - _ABOVE_QUIET_MEAN,
    ], totals


def voice_features(ops: Ops, audio: Array, state: Sequence[Array]) -> tuple[Array, list[Array]]:
    """[batch, samples] -> [batch, samples / 200, FEATURES], each scaled to a spread of about 1."""
    tables, joined = _tables(), ops.concat([state[0], audio])
    spectra = power_spectra(ops, ops.frames(joined, WINDOW, HOP))  # with one frame from before, for the changes
    spectra = spectra + (ops.sum(spectra) * (_DYNAMIC_RANGE / _BINS) + _SILENT_POWER)
    mels, roots = rows_times(ops, spectra, tables.mels), ops.sqrt(ops.sqrt(spectra))
    energy = ops.sum(mels)
    shape, level = ops.log(mels / energy), ops.log(energy)
    cepstra = rows_times(ops, shape, tables.cosines)
    band_roots, band_power = rows_times(ops, roots, tables.bands), rows_times(ops, spectra, tables.bands)
    flatness = ops.log(band_roots / ops.sqrt(ops.sqrt(band_power)))
    dynamics, totals = _dynamics(ops, energy[:, 1:], state[1])
    change = shape[:, 1:] - shape[:, :-1]
    features = [
        cepstra[:, 1:],
        _scaled(flatness[:, 1:], *_FLATNESS_SCALE),
        *_pitch(ops, roots),
        *dynamics,
        _compressed(ops, level[:, 1:] - level[:, :-1], *_LEVEL_CHANGE_RANGE),
        _scaled(ops.log(ops.sum(change * change) * (1 / _MELS) + _FLUX_FLOOR), *_FLUX_SCALE),
    ]
    return ops.concat(features), [joined[:, -WINDOW:], totals]
