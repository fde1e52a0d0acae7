"""The default cell, which continues a sound from its last pitch cycles.

`onset` analyses the history when a gap begins, and synthesizes the first frames. Each `step` then adds one more, and
`stride` is several steps in one graph.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from ...dsp.spectra import power
from ...nn.cell import FRAME_SAMPLES, Cell, Entry, Shape, Weights, dense, dense_shapes
from ...nn.ops import Array, Ops
from ..settings import HISTORY_SAMPLES
from .cycles import CYCLES, SEGMENTS, cycle_before, find_pitch, wavetables
from .decoder import GAINS, LEAK, SPREAD, TAIL, noise_at, plan_of, progress_of, recur, steps_entry, synthesize
from .interpolator import build as build_interpolator
from .merge import MERGE, merge_shapes
from .oscillator import initial_oscillators, noise_spectra, play
from .stft import BANDS, BINS, HANN, PADDED, PADDED_STFT, TRIANGLES, WINDOW

# Frames cost far less together than as steps. These counts give six windows, the rows that LiteRT multiplies at once.
ONSET_FRAMES, STRIDE_FRAMES = 5, 6
_RESTING_GAINS = np.repeat(np.array([-0.7, -2, -2.5], np.float32), BANDS)  # logits, for each cycle and the noise

_ANALYSIS_HOP, _ANALYSIS_FRAMES = 120, 3
_BLOCK = 20
_CYCLE_FEATURES = CYCLES * (2 * SEGMENTS + 1)
_FEATURES = (_ANALYSIS_FRAMES + 2 * CYCLES + 1) * BANDS + HISTORY_SAMPLES // _BLOCK + _CYCLE_FEATURES + 1
_POWER_FLOOR, _BLOCK_ENERGY_FLOOR = np.float32(1e-6), 1e-3
_BAND_MEANS = np.ascontiguousarray((TRIANGLES / TRIANGLES.sum(1, keepdims=True)).T)
_HERTZ = (np.arange(PADDED) % BINS + 0.5) * 8000 / BINS

# These bring the network's inputs near a mean of 0 and a spread of 1, and its outputs to their working range.
_TYPICAL_LOG_POWER, _LOG_POWER_SCALE, _TYPICAL_LAG = -3, 0.4, 100
_HIDDEN_SCALE, _CONTEXT_SCALE, _PITCH_CHANGE_SCALE = 2, 0.3, 0.2
_MOST_PITCH_CHANGE = 0.1

_UNVOICED_CORRELATION, _VOICED_CORRELATION = 0.2, 0.5  # noise reaches the first by chance
_VOICING_SEGMENTS = 3

_JOIN_INPUT, _JOIN_OUTPUT, _JOINS = 32, 64, 8
_JOIN = slice(FRAME_SAMPLES - _JOIN_INPUT, FRAME_SAMPLES)
_FIRST_JOIN = np.eye(_JOINS, dtype=np.float32)[0]


def _spectral_features(ops: Ops, history: Array, earlier: Array) -> tuple[Array, Array]:
    """Band levels over time, how well each cycle repeats in each band, and the energy contour.

    Also returns the last frame's log power in each band.
    """
    batch, last = history.shape[0], _ANALYSIS_FRAMES - 1
    ends = [HISTORY_SAMPLES - age * _ANALYSIS_HOP for age in range(last, -1, -1)]
    rows = ops.concat([*(history[:, end - WINDOW : end] for end in ends), ops.reshape(earlier, (batch, -1))])
    spectra = ops.dft(ops.reshape(rows, (batch, -1, WINDOW)), PADDED_STFT)
    residuals = spectra[:, last + 1 :] - spectra[:, last : last + 1]
    spectra = ops.reshape(ops.concat([ops.reshape(part, (batch, -1)) for part in (spectra, residuals)]), (-1, PADDED))
    levels = ops.reshape(ops.log(power(spectra[:, :WINDOW]) @ _BAND_MEANS + _POWER_FLOOR), (batch, -1, BANDS))

    blocks = ops.reshape(history * history, (batch, -1, _BLOCK))
    contour = ops.reshape(ops.log(ops.sum(blocks) + _BLOCK_ENERGY_FLOOR), (batch, -1))
    relative = ops.reshape(levels - levels[:, last : last + 1], (batch, -1))
    return ops.concat([relative, levels[:, last] - _TYPICAL_LOG_POWER, contour]), levels[:, last]


def _declick(ops: Ops, weights: Weights, choice: Array, history: Array, windows: Array) -> Array:
    """What to add to a gap's first 4 ms so that it starts without a click.

    Extrapolates the difference between the last real samples and their synthesis. `choice` mixes learned predictors.
    """
    error = history[:, -_JOIN_INPUT:] - windows[:, 0, _JOIN] / HANN[_JOIN]
    carried = ops.reshape(error @ weights["join.output.kernel"], (-1, _JOINS, _JOIN_OUTPUT))
    return (ops.reshape(choice + _FIRST_JOIN, (-1, 1, _JOINS)) @ carried)[:, 0]


def _voicing(ops: Ops, match: Array) -> Array:
    """[batch, 1]: from 0 for noise to 1 for a voiced sound, by the last segments' correlation."""
    correlation = ops.sum(match[:, -1, -_VOICING_SEGMENTS:]) * (1 / _VOICING_SEGMENTS)
    ramp = (correlation - _UNVOICED_CORRELATION) * (1 / (_VOICED_CORRELATION - _UNVOICED_CORRELATION))
    return ops.minimum(ops.relu(ramp), np.float32(1))


def onset(
    ops: Ops, weights: Weights, history: Array, backward: Array, harmonic: Array = 0.0, noise_start: Array = None
) -> tuple[Array, ...]:
    """history [batch, 640] at level 1, time-reversed where `backward` is 1 -> 500 samples, and the state of `step`.

    `harmonic` is 1 for the bins in which the steps add no noise to a voiced sound. Training varies `noise_start`
    [batch, 1], or the gains would learn to flutter with one stretch of noise.
    """
    batch = history.shape[0]
    lags, match, drift, _ = find_pitch(ops, history)
    earlier = cycle_before(ops, history, lags, WINDOW)
    tables = wavetables(ops, history, earlier)
    spectral, last_levels = _spectral_features(ops, history, earlier[:, :, :WINDOW])
    periodic = ops.reshape(ops.concat([match * 2 - 1, drift, ops.log(lags * (1 / _TYPICAL_LAG))]), (batch, -1))

    x = ops.relu(dense(weights, "encode0", ops.concat([spectral * _LOG_POWER_SCALE, periodic, backward])))
    x = ops.concat([x + ops.relu(dense(weights, "encode1", x)), periodic])
    outline = dense(weights, "plan.output", x)
    units = (outline.shape[-1] - _JOINS) // 2
    hidden = outline[:, :units] * _HIDDEN_SCALE + np.concatenate([_RESTING_GAINS, np.zeros(units - GAINS, np.float32)])
    context = outline[:, units : 2 * units] * _CONTEXT_SCALE + hidden * (1 - LEAK)
    hiddens = [hidden, *recur(ops, weights, hidden, context, ONSET_FRAMES)]

    pitch_change = ops.tanh(dense(weights, "bends.output", x) * _PITCH_CHANGE_SCALE) * _MOST_PITCH_CHANGE
    oscillators = initial_oscillators(ops, lags, ops.reshape(pitch_change, (batch, CYCLES, 2)))
    fresh, oscillators = play(ops, tables, lags, oscillators, len(hiddens) * FRAME_SAMPLES)
    envelope, noise_used = ops.exp(last_levels * 0.5) @ SPREAD, len(hiddens) * PADDED
    played = ops.concat([earlier[:, :, TAIL], fresh])
    if noise_start is None:
        noise_start, noise = backward * 0, noise_spectra()[:, :noise_used]
    else:
        noise = noise_at(ops, noise_start, len(hiddens))
    windows = synthesize(ops, hiddens, played, noise, envelope)

    audio = ops.reshape(windows[:, :-1, TAIL] + windows[:, 1:, :FRAME_SAMPLES], (batch, -1))
    join = _declick(ops, weights, outline[:, 2 * units :], history, windows)
    audio = ops.concat([audio[:, :_JOIN_OUTPUT] + join, audio[:, _JOIN_OUTPUT:]])
    later_envelope = envelope * (1 - _voicing(ops, match) * harmonic)
    progress = progress_of(ops, oscillators, fresh, windows, noise_start + noise_used)
    return audio, hiddens[-1], progress, plan_of(ops, tables, lags, later_envelope, context)


def build(
    encoder_units: int,
    units: int,
    merge_units: int,
    noise_from_hz: float,
    interpolator: Mapping[str, int] | None = None,
) -> Cell:
    """After the onset's frames, a voiced sound gets no noise below `noise_from_hz`.

    A spectral loss fills the valleys between harmonics that it cannot place, which sounds hoarse in a long gap.
    Training does not see the cut, or it would make up for it.
    """
    summary = encoder_units + _CYCLE_FEATURES
    weights: dict[str, Shape] = {
        **dense_shapes("encode0", _FEATURES, encoder_units),
        **dense_shapes("encode1", encoder_units, encoder_units),
        **dense_shapes("plan.output", summary, 2 * units + _JOINS),
        **dense_shapes("bends.output", summary, 2 * CYCLES),
        "join.output.kernel": (_JOIN_INPUT, _JOINS * _JOIN_OUTPUT),
        "recurrent.output.kernel": (units, units),
        **merge_shapes(merge_units),
    }
    if units < GAINS:
        raise ValueError(f"units must be at least {GAINS}")
    step, harmonic = steps_entry(1, units), (noise_from_hz > _HERTZ).astype(np.float32)
    heard: dict[str, Shape] = {"history": (HISTORY_SAMPLES,), "backward": (1,)}
    entries = {
        "onset": Entry(partial(onset, harmonic=harmonic), heard, ("frames", *step.inputs)),
        "step": step,
        "stride": steps_entry(STRIDE_FRAMES, units),
        "merge": MERGE,
    }
    if interpolator:
        whole_gap = build_interpolator(**interpolator)
        return Cell({**weights, **whole_gap.weights}, {**entries, **whole_gap.entries})
    return Cell(weights, entries)
