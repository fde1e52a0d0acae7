"""A wavetable oscillator that plays the pitch cycles at a gliding rate, and a noise source. Nothing here is learned."""

from functools import cache

import numpy as np

from ...dsp.spectra import rows_times
from ...nn.cell import FRAME_SAMPLES
from ...nn.ops import NUMPY, Array, Ops
from .cycles import TABLE_SAMPLES
from .stft import PADDED_STFT, WINDOW

_GLIDE_SAMPLES = 450  # the time constant with which a glide settles
_STEADY_PITCH = np.array([1, 0], np.float32)  # one turn a period, and no glide

_NOISE_SAMPLES = 2400
NOISE_LOOP_WINDOWS = _NOISE_SAMPLES // FRAME_SAMPLES


@cache
def noise_spectra() -> Array:
    """[1, window * 208]: a loop of noise, twice over. Made on first use, since exported graphs hold their own copy."""
    # The legacy generator's sequence is frozen across numpy releases.
    noise = np.random.RandomState(0).standard_normal(_NOISE_SAMPLES).astype(np.float32)
    looped = noise[np.arange(-FRAME_SAMPLES, 2 * _NOISE_SAMPLES) % _NOISE_SAMPLES]
    return NUMPY.dft(NUMPY.frames(looped[None], WINDOW, FRAME_SAMPLES), PADDED_STFT).reshape(1, -1)


def initial_oscillators(ops: Ops, lags: Array, pitch_change: Array) -> Array:
    """The oscillators' state [batch, cycle, 3]: the phase in turns, the frequency in turns a sample, and its glide.

    `pitch_change` [batch, cycle, 2] holds each cycle's relative offset in pitch, and how far it will glide from there.
    """
    return ops.concat([lags * 0, (pitch_change + _STEADY_PITCH) / lags])


@cache
def _phase_matrices(samples: int) -> tuple[Array, Array]:
    """The matrices that turn an oscillator's state into each sample's phase, and into its state after those samples."""
    time = np.arange(samples + 1)
    left = np.exp(-time / _GLIDE_SAMPLES)
    phases = np.array([np.ones_like(left), time, time - _GLIDE_SAMPLES * (1 - left)], np.float32)
    after = np.array([phases[:, -1], [0, 1, 1 - left[-1]], [0, 0, left[-1]]], np.float32)
    return phases[:, :-1].copy(), after.T.copy()


def play(ops: Ops, tables: Array, lags: Array, oscillators: Array, samples: int) -> tuple[Array, Array]:
    """The next samples of each wavetable [batch, cycle, samples], and the oscillators' state after them.

    Whatever follows the wavetables in a row of `tables` is ignored.
    """
    to_phases, to_state = _phase_matrices(samples)
    played = read_wavetables(ops, tables, lags, rows_times(ops, oscillators, to_phases), inset=1e-4)
    return played, rows_times(ops, oscillators, to_state)


def read_wavetables(ops: Ops, tables: Array, lags: Array, phases: Array, inset: float) -> Array:
    """tables [batch, count * 321], lags [batch, count, 1], phases [batch, count, n] in turns -> [batch, count, n]

    A table's last sample has no neighbour, so places stay `inset` short of it. That must survive rounding in float32.
    """
    places = ops.minimum((phases - ops.floor(phases) - 1) * lags, np.float32(-inset)) + _table_ends(lags.shape[1])
    whole = ops.floor(places)
    low, high = ops.take(tables[:, :-1], whole), ops.take(tables[:, 1:], whole)
    return low + (high - low) * (places - whole)


@cache
def _table_ends(count: int) -> Array:
    """Where each wavetable wraps: at its last sample, which repeats the cycle's first."""
    return (np.arange(1, count + 1, dtype=np.float32) * TABLE_SAMPLES - 1)[:, None]
