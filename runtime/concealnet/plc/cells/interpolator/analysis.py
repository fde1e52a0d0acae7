"""Analyses both sides of a gap, once: their pitch cycles, where those must land, and what the gap is likely to hold."""

import numpy as np

from ....dsp.spectra import power
from ....nn.cell import Shape, Weights, dense, dense_shapes
from ....nn.ops import Array, Ops
from ...settings import HISTORY_SAMPLES
from ..cycles import CYCLES, SEGMENTS, Pitch, cycle_before, find_pitch, wavetables
from .alignment import LOOPS, SIDES, TRACK, Landing, find_landing, plan_tracks
from .edges import PREDICTORS
from .stft import BANDS, HOP, STFT, WINDOW, band_levels

_FRAMES = (HISTORY_SAMPLES - WINDOW) // HOP + 1
_ENERGY_BLOCK = 40
_SPECTRAL_FEATURES = (_FRAMES + CYCLES + 1) * BANDS + 2 * HISTORY_SAMPLES // _ENERGY_BLOCK
_PITCH_FEATURES = CYCLES * (2 * SEGMENTS + 3) + 1
_TIME_SCALES = np.array([[160], [480], [1600]], np.float32)  # on which a length is described
_LENGTH_FEATURES = 3 * len(_TIME_SCALES)
_TRACK_UNITS = 64
_TRUSTED_MATCH = np.array([[0.3], [0.6]], np.float32)  # by cycle: where trust in a landing starts out at a half
_TRUST_SLOPE = np.array([0, 0, 8], np.float32)
_FASTEST_DECAY, _RESTING_DECAY = np.float32(1 / 30), np.float32(-5)  # in nepers a sample, and as a logit
_QUIETEST_SIDE = np.float32(1e-3)  # against both sides' level


def _spectral_features(ops: Ops, sides: Array, earlier: Array, probe: Array) -> Array:
    """Band levels over time and in the last cycle, how well each cycle repeats in each band, and the level's course."""
    rows = sides.shape[0]
    errors = ops.reshape(sides[:, -WINDOW:], (rows, 1, WINDOW)) - earlier[:, :, :WINDOW]
    parts = [ops.frames(sides, WINDOW, HOP), errors, probe[:, 0, :WINDOW]]
    frames = ops.reshape(ops.concat([ops.reshape(part, (rows, -1)) for part in parts]), (rows, -1, WINDOW))
    levels = band_levels(ops, power(ops.dft(frames, STFT)))
    last_cycle = levels[:, -1:]
    relative = ops.reshape(levels[:, :-1] - last_cycle, (rows, -1))

    signals = ops.concat(
        [sides, sides[:, :1] * 0, sides[:, 1:] - sides[:, :-1]]
    )  # The differences bring out the treble.
    course = ops.log(ops.sum(ops.reshape(signals * signals, (rows, -1, _ENERGY_BLOCK))) + 1e-2) - 2
    return ops.concat([relative, last_cycle[:, 0] + 3, ops.reshape(course, (rows, -1))]) * 0.4


def _pitch_features(ops: Ops, pitch: Pitch, landing: Landing, level: Array) -> Array:
    by_cycle = [pitch.match * 2 - 1, pitch.drift, ops.log(pitch.lags * 0.01), ops.log(landing.rate) * 8]
    by_cycle.append(landing.match * 4 - 2)
    return ops.concat([ops.reshape(ops.concat(by_cycle), (level.shape[0], -1)), ops.log(level) + 0.5])


def gap_plan(ops: Ops, weights: Weights, sides: Array, lengths: Array) -> tuple[Array, ...]:
    """sides [batch, 2, 640], together at level 1: the audio before the gap, and that after it, time-reversed.

    `lengths` [batch, 3] holds the samples in the gap, those known after it, and those before it that were concealed.
    """
    batch, rows = sides.shape[0], sides.shape[0] * SIDES
    peak = ops.sqrt(ops.max(ops.reshape(sides * sides, (batch, -1))))
    sides = ops.reshape(sides, (rows, HISTORY_SAMPLES))
    level = ops.sqrt(ops.sum(sides * sides) * (1 / HISTORY_SAMPLES)) + _QUIETEST_SIDE
    sides = sides / level
    pitch = find_pitch(ops, sides)
    earlier = cycle_before(ops, sides, pitch.lags, WINDOW)
    tables = wavetables(ops, sides, earlier)
    landing = find_landing(ops, sides, pitch, tables)

    timing = ops.reshape(ops.tanh(ops.reshape(lengths, (batch, 1, -1)) / _TIME_SCALES) * 4 - 2, (batch, -1))
    periodic = ops.concat([ops.reshape(_pitch_features(ops, pitch, landing, level), (batch, -1)), timing])
    spectral = ops.reshape(_spectral_features(ops, sides, earlier, landing.probe), (batch, -1))

    # The tracks have a network of their own, because the gradient of a phase is noisy.
    controls = dense(weights, "gap.track.output", ops.relu(dense(weights, "gap.track", periodic)))
    controls = ops.reshape(controls, (rows, CYCLES, -1)) + (landing.match - _TRUSTED_MATCH) * _TRUST_SLOPE
    length = ops.reshape(ops.concat([lengths[:, :1]] * SIDES), (rows, 1, 1))
    tracks = ops.reshape(plan_tracks(ops, pitch.lags, landing, length, controls), (batch, LOOPS, TRACK))

    x = ops.relu(dense(weights, "gap.encode0", ops.concat([spectral, periodic])))
    x = x + ops.relu(dense(weights, "gap.encode1", x))
    predictors = ops.reshape(dense(weights, "gap.predictors.output", x), (batch, SIDES, PREDICTORS))
    decays = ops.sigmoid(dense(weights, "gap.decay.output", x) + _RESTING_DECAY) * _FASTEST_DECAY
    return ops.reshape(tables * level, (batch, -1)), tracks, decays, dense(weights, "gap.context", x), peak, predictors


def plan_shapes(encoder_units: int, frame_units: int) -> dict[str, Shape]:
    periodic = SIDES * _PITCH_FEATURES + _LENGTH_FEATURES
    return {
        **dense_shapes("gap.track", periodic, _TRACK_UNITS),
        **dense_shapes("gap.track.output", _TRACK_UNITS, LOOPS * len(_TRUST_SLOPE)),
        **dense_shapes("gap.encode0", SIDES * _SPECTRAL_FEATURES + periodic, encoder_units),
        **dense_shapes("gap.encode1", encoder_units, encoder_units),
        **dense_shapes("gap.predictors.output", encoder_units, SIDES * PREDICTORS),
        **dense_shapes("gap.decay.output", encoder_units, LOOPS),
        **dense_shapes("gap.context", encoder_units, frame_units),
    }
