"""Plays the looped pitch cycles at a gliding rate, and makes the noise beside them. Nothing here is learned."""

from functools import cache

import numpy as np

from ...dsp.spectra import rows_times
from ...nn.cell import FRAME_SAMPLES
from ...nn.ops import NUMPY, Array, Ops
from .cycles import CYCLES, TABLE_SAMPLES
from .stft import PADDED_ANALYSIS, WINDOW

_GLIDE_SAMPLES = 450  # the time constant with which a glide settles
# Where each loop wraps: its table's last sample, which repeats the loop's first.
_ENDS = (np.arange(1, CYCLES + 1, dtype=np.float32) * TABLE_SAMPLES - 1)[:, None]
_AT_REST = np.array([1, 0], np.float32)

_NOISE_SAMPLES, _NOISE_WINDOWS = 2400, 80  # enough windows for the longest fade
NOISE_LOOP_WINDOWS = _NOISE_SAMPLES // FRAME_SAMPLES


@cache
def noise_spectra() -> Array:
    """[1, window * 208]: a loop of noise. Made on first use, since exported graphs hold their own copy."""
    # The legacy generator's sequence is frozen across numpy releases.
    noise = np.random.RandomState(0).standard_normal(_NOISE_SAMPLES).astype(np.float32)
    looped = noise[np.arange(-FRAME_SAMPLES, _NOISE_WINDOWS * FRAME_SAMPLES) % _NOISE_SAMPLES]
    return (NUMPY.frames(looped[None], WINDOW, FRAME_SAMPLES)[0] @ PADDED_ANALYSIS).reshape(1, -1)


def first_motion(ops: Ops, lags: Array, bends: Array) -> Array:
    """`bends` [batch, cycle, 2] is each cycle's change of rate at once, and by its glide.

    A motion [batch, cycle, 3] is the phase in turns, its change a sample, and how far that has yet to glide.
    """
    return ops.concat([lags * 0, (bends + _AT_REST) / lags])


@cache
def _course(samples: int) -> tuple[Array, Array]:
    """The matrices that turn a motion into each sample's phase, and into the motion after those samples."""
    time = np.arange(samples + 1)
    left = np.exp(-time / _GLIDE_SAMPLES)
    phases = np.array([np.ones_like(left), time, time - _GLIDE_SAMPLES * (1 - left)], np.float32)
    after = np.array([phases[:, -1], [0, 1, 1 - left[-1]], [0, 0, left[-1]]], np.float32)
    return phases[:, :-1].copy(), after.T.copy()


def play(ops: Ops, tables: Array, lags: Array, motion: Array, samples: int) -> tuple[Array, Array]:
    """The next samples of each loop [batch, cycle, samples], and the motion after them.

    Each row of `tables` may go on with other values.
    """
    to_phases, to_motion = _course(samples)
    phases = rows_times(ops, motion, to_phases)
    # Rounding must not carry a place onto its table's last sample, which has no neighbour.
    places = ops.minimum((phases - ops.floor(phases) - 1) * lags, np.float32(-1e-4)) + _ENDS
    whole = ops.floor(places)
    low, high = ops.take(tables[:, :-1], whole), ops.take(tables[:, 1:], whole)
    return low + (high - low) * (places - whole), rows_times(ops, motion, to_motion)
