"""Descriptors of voiced frames: pitch, jitter, shimmer, harmonicity and formants."""

import math
from collections import deque
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import MODEL_RATE, Floats
from ..dsp.spectra import hann

VOICE_WINDOW = 960
VOICED_NAMES = (
    "pitch_semitones",  # above 27.5 Hz
    "jitter",
    "shimmer_db",
    "harmonicity_db",
    "h1_h2_db",
    "formant1_hz",
    "formant2_hz",
    "formant3_hz",
)

_FFT = 1280  # the window and the longest lag
_SHORTEST_LAG, _LONGEST_LAG = 27, 267  # 600 and 60 Hz
_VOICING_THRESHOLD = 0.45
_OCTAVE_COST = 0.03
_HUM_THRESHOLD = 0.85  # for frames that do not stand out from the background
_ABOVE_BACKGROUND = 6.0
_BACKGROUND_BLOCKS = 12
_SILENT_POWER = 1e-9
_CYCLE_SEARCH = np.arange(-8, 9)
_FORMANT_WINDOW, _FORMANT_CEILING_HZ, _FORMANT_SPACING_HZ = 640, 5500, 1100
_PRE_EMPHASIS = 0.97


def _peak(values: Floats, index: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Place and height of the parabola through `index` and its neighbours, along the last axis."""
    places = np.clip(index, 1, values.shape[-1] - 2)[..., None] + np.arange(-1, 2)
    before, at, after = np.moveaxis(np.take_along_axis(values, places, -1), -1, 0)
    shift = np.clip((after - before) / np.maximum(4 * at - 2 * (before + after), 1e-30), -1, 1)
    return places[..., 1] + shift, at + (after - before) * shift / 4


@cache
def _window_correlation() -> Floats:
    correlation = np.fft.irfft(np.abs(np.fft.rfft(hann(VOICE_WINDOW), _FFT)) ** 2)[: _LONGEST_LAG + 2]
    return np.asarray(correlation / correlation[0])


def _periods(power: Floats) -> tuple[Floats, Floats]:
    """Boersma's autocorrelation method (1993), without its path finder: each frame's period, and its periodic share."""
    correlation = np.fft.irfft(power)[:, : _LONGEST_LAG + 2]
    correlation = correlation / (correlation[:, :1] + _SILENT_POWER * VOICE_WINDOW) / _window_correlation()
    before, at, after = (correlation[:, _SHORTEST_LAG + i : _LONGEST_LAG + i] for i in (-1, 0, 1))
    is_peak = (at > before) & (at >= after)
    heights = at + (after - before) ** 2 / np.maximum(8 * (2 * at - before - after), 1e-30)
    scores = np.where(is_peak, heights - _OCTAVE_COST * np.log2(np.arange(_SHORTEST_LAG, _LONGEST_LAG)), -np.inf)
    periods, strengths = _peak(correlation, scores.argmax(axis=1) + _SHORTEST_LAG)
    return periods, strengths * is_peak.any(axis=1)


def _perturbation(frames: Floats, periods: Floats) -> tuple[Floats, Floats, Floats]:
    """Local jitter, shimmer and harmonicity of the middle cycles of each frame, each matched to the next."""
    whole = np.rint(periods).astype(int)[:, None]
    longest = int(whole.max())
    padded = np.pad(frames, ((0, 0), (longest, 2 * longest)))
    stretches = np.lib.stride_tricks.sliding_window_view(padded, longest, axis=1)
    rows, inside = np.arange(len(frames))[:, None], (np.arange(longest) < whole)[:, None]
    # Each cycle starts a little before its peak, so that it holds one pulse. Those of the lowest voices overlap.
    earliest = longest + VOICE_WINDOW // 2 - whole * 3 // 2
    middle = earliest + (np.abs(stretches[rows, earliest + whole // 5]) * inside).argmax(axis=-1)
    starts = middle + np.arange(-1, 2) * np.minimum(whole, (VOICE_WINDOW - 3 * whole) // 2 - _CYCLE_SEARCH[-1])
    cycles = stretches[rows, starts] * inside
    candidates = stretches[rows[..., None], (starts + whole)[..., None] + _CYCLE_SEARCH] * inside[:, None]
    energies = np.einsum("fcsn,fcsn->fcs", candidates, candidates) + 1e-20
    own_energies = np.square(cycles).sum(axis=-1, keepdims=True) + 1e-20
    match = np.einsum("fcsn,fcn->fcs", candidates, cycles) / np.sqrt(energies * own_energies)
    best = match.argmax(axis=-1)
    shifts, likeness = _peak(match, best)
    growth = np.take_along_axis(energies / own_energies, best[..., None], -1)[..., 0]
    periodic = likeness.mean(axis=1).clip(0.01, 0.9999)
    jitter, shimmer = np.abs(np.diff(shifts)).mean(axis=1) / periods, np.abs(10 * np.log10(growth)).mean(axis=1)
    return jitter, shimmer, 10 * np.log10(periodic / (1 - periodic))


@cache
def _formant_correlator(ceiling_hz: int) -> Floats:
    """From a power spectrum to the pre-emphasised autocorrelation that it would have at twice the ceiling's rate."""
    angles = np.pi * np.arange(0, ceiling_hz, MODEL_RATE / _FORMANT_WINDOW) / ceiling_hz
    order = 2 * math.ceil(ceiling_hz / _FORMANT_SPACING_HZ)
    emphasis = np.abs(1 - _PRE_EMPHASIS * np.exp(1j * angles)) ** 2
    return np.asarray(emphasis[:, None] * np.cos(np.outer(angles, np.arange(order + 1))))


def _formants(frames: Floats, ceiling_hz: int) -> Floats:
    """[frames, 3] in Hz: the lowest resonances of a linear predictor, or NaN."""
    margin, correlator = (VOICE_WINDOW - _FORMANT_WINDOW) // 2, _formant_correlator(ceiling_hz)
    spectra = np.fft.rfft(frames[:, margin:-margin] * hann(_FORMANT_WINDOW))[:, : len(correlator)]
    correlation = np.abs(spectra) ** 2 @ correlator
    correlation[:, 0] = correlation[:, 0] * (1 + 1e-7) + 1e-20
    lags = np.arange(correlation.shape[1] - 1)
    companions = np.tile(np.eye(len(lags), k=-1), (len(frames), 1, 1))
    companions[:, 0] = np.linalg.solve(correlation[:, np.abs(lags[:, None] - lags)], correlation[:, 1:, None])[..., 0]
    hertz = np.angle(np.linalg.eigvals(companions)) * (ceiling_hz / np.pi)
    return np.sort(np.where((hertz > 50) & (hertz < ceiling_hz - 50), hertz, np.nan), axis=1)[:, :3]


class Voicing:
    """Tracks the background's periodic power, so that hum and rumble are not taken for a voice."""

    def __init__(self, bandwidth_hz: int) -> None:
        self._ceiling_hz = min(bandwidth_hz, _FORMANT_CEILING_HZ)
        self._background: deque[float] = deque(maxlen=_BACKGROUND_BLOCKS)

    def describe(self, frames: Floats) -> Floats:
        """[frames, 960] -> [frames, VOICED_NAMES], which are NaN for an unvoiced frame."""
        frames = frames - frames.mean(axis=1, keepdims=True)
        power = np.abs(np.fft.rfft(frames * hann(VOICE_WINDOW), _FFT)) ** 2
        periods, strengths = _periods(power)
        periodic_power = power.sum(axis=1) * np.maximum(strengths, 0)
        self._background.append(float(np.sort(periodic_power)[len(frames) // 10]))
        stands_out = periodic_power > min(self._background) * _ABOVE_BACKGROUND
        voiced = strengths > np.where(stands_out, _VOICING_THRESHOLD, _HUM_THRESHOLD)
        described = np.full((len(frames), len(VOICED_NAMES)), np.nan)
        if voiced.any():
            source = _voice_source(frames[voiced], power[voiced], periods[voiced])
            described[voiced] = np.column_stack([*source, _formants(frames[voiced], self._ceiling_hz)])
        return described


def _voice_source(frames: Floats, power: Floats, periods: Floats) -> list[Floats]:
    """Pitch, jitter, shimmer, harmonicity and H1-H2."""
    first, second = np.take_along_axis(power, np.rint(np.outer(_FFT / periods, [1, 2])).astype(int), 1).T + 1e-20
    pitch = 12 * np.log2(MODEL_RATE / periods / 27.5)
    return [pitch, *_perturbation(frames, periods), 10 * np.log10(first / second)]
