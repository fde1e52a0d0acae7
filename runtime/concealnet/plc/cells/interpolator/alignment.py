"""Bends each side's looped pitch cycles so that they reach the far side of the gap at its pitch, and in phase with it.

Each side is a row of its own, and the audio after the gap is time-reversed, so one piece of code serves both.
"""

from typing import NamedTuple

import numpy as np

from ....nn.ops import Array, Ops
from ...settings import HISTORY_SAMPLES
from ..cycles import CYCLES, MAX_LAG, MIN_LAG, PRE_EMPHASIS, Pitch
from ..oscillator import read_wavetables

SIDES = 2
LOOPS = SIDES * CYCLES
# A loop's track: its period, the turns that it makes at its first rate, those that its glide adds, and its last rate.
TRACK = 4
TABLE_INSET = 1e-3  # Four tables in a row reach places where float32 is coarser than the one-sided cell's inset.

_LOG_LAGS = np.log(np.arange(MAX_LAG, MIN_LAG - 1, -1, dtype=np.float32))
_GLIDE_COST = np.float32(4.0)  # in correlation, for each squared change of the log period
_TEMPLATE_SAMPLES = 240
_TAPER = (np.cos(np.linspace(0, np.pi / 2, _TEMPLATE_SAMPLES)) ** 2).astype(np.float32)  # The edge counts most.
_FROM_EDGE = np.arange(HISTORY_SAMPLES - 1, HISTORY_SAMPLES - 2 - _TEMPLATE_SAMPLES, -1, dtype=np.float32)[None]
_SHIFTS = MAX_LAG + 2
_INNER_SHIFTS = np.pad(np.zeros(MAX_LAG, np.float32), 1, constant_values=-2)  # The best needs two neighbours.
_PROBE = np.arange(_SHIFTS + _TEMPLATE_SAMPLES, dtype=np.float32)
_NEIGHBOURS = np.arange(-1, 2, dtype=np.float32)
_MAX_BEND = np.float32(0.1)


class Landing(NamedTuple):
    """How each loop would best meet the far side. All are [rows, cycle, 1], apart from the probe."""

    rate: Array  # the far side's pitch, as a multiple of the loop's own
    phase: Array  # in turns
    match: Array  # normalised correlation
    probe: Array  # [rows, cycle, samples]: the loop played at the far side's pitch


def far_side(ops: Ops, rows: Array) -> Array:
    """[batch * 2, ...] with each pair of rows swapped."""
    pairs = ops.reshape(rows, (rows.shape[0] // SIDES, -1))
    half = pairs.shape[1] // SIDES
    return ops.reshape(ops.concat([pairs[:, half:], pairs[:, :half]]), rows.shape)


def _emphasised(signal: Array) -> Array:
    return signal[..., 1:] - signal[..., :-1] * PRE_EMPHASIS


def find_landing(ops: Ops, sides: Array, pitch: Pitch, tables: Array) -> Landing:
    """`sides` is [batch * 2, 640], each at level 1."""
    rows = sides.shape[0]
    # The far side's period is sought near the loop's own, so that an octave error on either side does no harm.
    distance = ops.log(pitch.lags) - _LOG_LAGS
    far_lags = MAX_LAG - ops.argmax(far_side(ops, pitch.scores) - distance * distance * _GLIDE_COST)

    probe = read_wavetables(ops, tables, pitch.lags, (1 / far_lags) * _PROBE, TABLE_INSET)
    heard = _emphasised(ops.take(far_side(ops, sides), sides[:, :1] * 0 + _FROM_EDGE))
    template, played = heard * _TAPER, ops.reshape(_emphasised(probe), (rows * CYCLES, -1))
    products = ops.correlate(played, ops.reshape(ops.concat([template] * CYCLES), (rows * CYCLES, -1)))
    energies = ops.reshape(ops.sum(played * played), (rows, CYCLES)) * ops.sum(template * heard)
    matches = products / ops.reshape(ops.sqrt(energies * (_TAPER.sum() / played.shape[1]) + 1e-3), (-1, 1))

    best = ops.argmax(matches + _INNER_SHIFTS)
    near = ops.reshape(ops.take(matches, best + _NEIGHBOURS), (rows, CYCLES, -1))
    before, match, after = near[:, :, :1], near[:, :, 1:2], near[:, :, 2:]
    vertex = ops.tanh((after - before) / ops.maximum(4 * match - 2 * (before + after), np.float32(1e-3)))
    return Landing(pitch.lags / far_lags, (ops.reshape(best, (rows, CYCLES, 1)) + vertex) / far_lags, match, probe)


def plan_tracks(ops: Ops, lags: Array, landing: Landing, length: Array, controls: Array) -> Array:
    """[rows, cycle, TRACK], for a gap of `length` [rows, 1, 1].

    `controls` [rows, cycle, 3] are learned: a change of pitch at once, a glide, and how far to trust the landing.
    """
    bends, trust = ops.tanh(controls[:, :, :2] * 0.2) * _MAX_BEND, ops.sigmoid(controls[:, :, 2:])
    rate, glide = (1 + bends[:, :, :1]) / lags, (bends[:, :, 1:] + trust * (landing.rate - 1)) / lags
    steady_turns, glide_turns = rate * length, glide * length * 0.5
    missed = landing.phase - steady_turns - glide_turns
    return ops.concat([lags, steady_turns + trust * (missed - ops.floor(missed + 0.5)), glide_turns, rate + glide])


def phases_along(ops: Ops, tracks: Array, distances: Array, length: Array) -> Array:
    """Each loop's phase in turns, `distances` [batch, loops, n] from its own edge. Outside the gap the pitch holds."""
    period, steady_turns, glide_turns, last_rate = (tracks[:, :, index : index + 1] for index in range(TRACK))
    inside = ops.minimum(ops.relu(distances / length), np.float32(1))
    outside = ops.relu(distances - length) * last_rate - ops.relu(0 - distances) / period
    return (steady_turns + glide_turns * inside) * inside + outside
