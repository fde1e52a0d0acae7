"""Timbre and pitch of a voice, 80 times a second. All are ratios, so the recording's gain changes none."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ...dsp.pcm import MODEL_RATE, Floats
from ...dsp.spectra import hann, mel_triangles, power, rows_times
from ...nn.ops import Array, Ops

WINDOW, HOP = 512, 200
_BINS = WINDOW // 2
_MELS, _CEPSTRA, _PITCHES, _PITCH_CURVES = 48, 32, 64, 6
BANDS = 5  # of flatness, and of harmonic flux
FRAME_FEATURES = _CEPSTRA + BANDS + _PITCH_CURVES + 4  # with the pitch's clarity and slope, and the two changes

_ROWS, _COLUMNS = 16, 32  # the transform's two factors
_EDGE_MELS = 2  # left out at each end: hum, and the top of the band, which every resampler treats differently
_PRE_EMPHASIS_CORNER_HZ = 300
_LIFTER_EXPONENT = 0.75  # gives all cepstra about the same spread
_LOWEST_PITCH_HZ, _PITCH_OCTAVES = 70, 3
_SIEVE_HARMONICS = (1, 2, 3, 5, 7)
_PITCH_SHARPNESS = 40.0  # of the softmax over the pitch candidates
_CLARITY_GAIN = 4.0  # brings a clear voice's salience near 1
_SILENT_POWER = 1e-12
_DYNAMIC_RANGE = 1e-6  # a floor 60 dB below each frame's mean power
_FLUX_FLOOR, _HARMONIC_FLUX_FLOOR = 0.1, 0.002  # added before each one's logarithm

# The (gain, offset) that brings each feature of speech near a mean of 0 and a spread of 1.
_FLATNESS_SCALE = (5.0, 1.5)
_CLARITY_SCALE = (10.0, -2.0)
_FLUX_SCALE = (2.0, 1.0)
_HARMONIC_FLUX_SCALE = (1.2, 3.5)
_PITCH_CURVE_GAIN = 1.5
# Features with long tails are compressed by tanh: (gain before it, limit).
_GLIDE_RANGE = (4.0, 3.0)
_LEVEL_CHANGE_RANGE = (0.7, 3.0)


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
    orders = np.arange(1, _CEPSTRA + 1)
    cosines = np.cos(np.pi * np.outer(np.arange(_MELS) + 0.5, orders) / _MELS) * orders**_LIFTER_EXPONENT / _MELS
    bands = mel_triangles(BANDS + 3, _BINS)[1:-2].T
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


def scaled(x: Array, gain: float, offset: float) -> Array:
    return x * gain + offset


def compressed(ops: Ops, x: Array, gain: float, limit: float) -> Array:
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
        scaled(clarity[:, 1:], *_CLARITY_SCALE),
        compressed(ops, glide, *_GLIDE_RANGE),
    ]


def floored_spectra(ops: Ops, audio: Array) -> tuple[Array, Array]:
    """[batch, samples] -> power spectra [batch, frames, 256] that are never zero, and their fourth roots."""
    spectra = power_spectra(ops, ops.frames(audio, WINDOW, HOP))
    spectra = spectra + (ops.sum(spectra) * (_DYNAMIC_RANGE / _BINS) + _SILENT_POWER)
    return spectra, ops.sqrt(ops.sqrt(spectra))


def frame_features(ops: Ops, spectra: Array, roots: Array) -> tuple[list[Array], list[Array], Array]:
    """Timbre and pitch, the changes in level and timbre, and the energy, of each frame but the first."""
    tables = _tables()
    mels = rows_times(ops, spectra, tables.mels)
    energy = ops.sum(mels)
    shape, level = ops.log(mels / energy), ops.log(energy)
    cepstra = rows_times(ops, shape, tables.cosines)
    band_roots, band_power = rows_times(ops, roots, tables.bands), rows_times(ops, spectra, tables.bands)
    flatness = ops.log(band_roots / ops.sqrt(ops.sqrt(band_power)))
    change = shape[:, 1:] - shape[:, :-1]
    changes = [
        compressed(ops, level[:, 1:] - level[:, :-1], *_LEVEL_CHANGE_RANGE),
        scaled(ops.log(ops.sum(change * change) * (1 / _MELS) + _FLUX_FLOOR), *_FLUX_SCALE),
    ]
    return [cepstra[:, 1:], scaled(flatness[:, 1:], *_FLATNESS_SCALE), *_pitch(ops, roots)], changes, energy[:, 1:]


def harmonic_flux(ops: Ops, roots: Array, lag: int) -> Array:
    """How far each band's fine structure has moved in `lag` frames. A voice's harmonics glide, and a note's stay."""
    bands = _tables().bands
    norms = ops.sqrt(rows_times(ops, roots * roots, bands))
    cosine = rows_times(ops, roots[:, lag:] * roots[:, :-lag], bands) / (norms[:, lag:] * norms[:, :-lag])
    return scaled(ops.log(1.0 + _HARMONIC_FLUX_FLOOR - cosine), *_HARMONIC_FLUX_SCALE)
