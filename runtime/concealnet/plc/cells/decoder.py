"""The default cell's band-gain decoder: a small recurrent network weighs pitch cycles and noise, band by band."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate, pairwise

import numpy as np

from ...nn.cell import FRAME_SAMPLES, NEXT, Entry, Shape, Weights
from ...nn.ops import Array, Ops
from .cycles import CYCLES, TABLE_SAMPLES
from .oscillator import NOISE_LOOP_WINDOWS, noise_spectra, play
from .stft import BANDS, PADDED, PADDED_STFT, TRIANGLES, WINDOW

SOURCES = CYCLES + 1  # the last is noise
GAINS = SOURCES * BANDS  # the network's first units are the gains' logits
LEAK = np.float32(0.85)  # the share of its state that the network keeps from frame to frame
SPREAD = np.tile(TRIANGLES, 3)[:, :PADDED] * np.float32(2)  # from bands to a spectrum, with a gain of 2 at most
TAIL = slice(FRAME_SAMPLES, WINDOW)
_MOST_WINDOWS = 80  # The place in the noise stops growing here, after the longest fade.

# Each tensor costs a call on the way in and out of a graph, so the state is packed into three.
_PROGRESS = (
    CYCLES * 3,  # the oscillators' state
    CYCLES * FRAME_SAMPLES,  # the frame that each played last
    FRAME_SAMPLES,  # the last window's second half
    1,  # the position in the noise
)
_PLAN = CYCLES * TABLE_SAMPLES, CYCLES, PADDED  # tables, lags, the noise's envelope; then the network's context


def _parts(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise([0, *accumulate(sizes)])]


_OSCILLATORS, _PLAYED, _LAST_TAIL, _NOISE_PLACE = _parts(_PROGRESS)
_, _LAGS, _ENVELOPE = _parts(_PLAN)


@cache
def _counting(length: int) -> Array:
    return np.arange(length, dtype=np.float32)[None]


def noise_at(ops: Ops, place: Array, count: int) -> Array:
    """[batch, count * 208]: the spectra of `count` windows of noise, from `place` [batch, 1] on."""
    loop = NOISE_LOOP_WINDOWS * PADDED
    start = place - ops.floor(place * (1 / loop)) * loop
    return ops.take(noise_spectra()[:, : loop + count * PADDED], start + _counting(count * PADDED))


def progress_of(ops: Ops, oscillators: Array, fresh: Array, windows: Array, noise_place: Array) -> Array:
    batch = oscillators.shape[0]
    flat = [ops.reshape(part, (batch, -1)) for part in (oscillators, fresh[:, :, -FRAME_SAMPLES:])]
    return ops.concat([*flat, windows[:, -1, TAIL], noise_place])


def plan_of(ops: Ops, tables: Array, lags: Array, envelope: Array, context: Array) -> Array:
    return ops.concat([tables, ops.reshape(lags, (-1, CYCLES)), envelope, context])


def recur(ops: Ops, weights: Weights, hidden: Array, context: Array, steps: int) -> list[Array]:
    """The network's state after each of `steps` frames."""
    hiddens = []
    for _ in range(steps):
        hidden = hidden * LEAK + ops.tanh(hidden) @ weights["recurrent.output.kernel"] + context
        hiddens.append(hidden)
    return hiddens


def _joined(ops: Ops, parts: Sequence[Array]) -> Array:
    return ops.concat(parts) if len(parts) > 1 else parts[0]


def synthesize(ops: Ops, hiddens: Sequence[Array], played: Array, noise: Array, envelope: Array) -> Array:
    """One window [batch, n, 208] for each of n states, of which 200 are samples.

    Weighs the cycles [batch, cycle, (n + 1) * 100] and the noise's spectra [batch, n * 208] band by band.
    """
    batch, count = played.shape[0], len(hiddens)
    logits = _joined(ops, [ops.reshape(hidden[:, :GAINS], (batch, SOURCES, BANDS)) for hidden in hiddens])
    gains = ops.reshape(ops.reshape(ops.sigmoid(logits), (-1, BANDS)) @ SPREAD, (batch, -1))
    windows = ops.frames(ops.reshape(played, (batch * CYCLES, -1)), WINDOW, FRAME_SAMPLES)
    spectra = ops.reshape(ops.dft(windows, PADDED_STFT), (batch, -1))
    parts, size = ops.concat([spectra, _joined(ops, [envelope] * count) * noise]) * gains, count * PADDED
    mix = parts[:, :size] + parts[:, size : 2 * size] + parts[:, 2 * size :]
    return ops.idft(ops.reshape(mix, (batch, count, PADDED)), PADDED_STFT)


def steps(count: int, ops: Ops, weights: Weights, hidden: Array, progress: Array, plan: Array) -> tuple[Array, ...]:
    """The next `count` frames [batch, count * 100], and the state that changed."""
    batch, samples = hidden.shape[0], count * FRAME_SAMPLES
    hiddens = recur(ops, weights, hidden, plan[:, _ENVELOPE.stop :], count)
    lags, oscillators = (ops.reshape(part, (batch, CYCLES, -1)) for part in (plan[:, _LAGS], progress[:, _OSCILLATORS]))
    fresh, oscillators = play(ops, plan, lags, oscillators, samples)
    played = ops.concat([ops.reshape(progress[:, _PLAYED], (batch, CYCLES, -1)), fresh])
    place = ops.minimum(progress[:, _NOISE_PLACE], np.float32((_MOST_WINDOWS - count) * PADDED))
    windows = synthesize(ops, hiddens, played, noise_at(ops, place, count), plan[:, _ENVELOPE])

    tails = progress[:, _LAST_TAIL]
    if count > 1:
        tails = ops.concat([tails, ops.reshape(windows[:, :-1, TAIL], (batch, -1))])
    audio = tails + ops.reshape(windows[:, :, :FRAME_SAMPLES], (batch, -1))
    return audio, hiddens[-1], progress_of(ops, oscillators, fresh, windows, place + count * PADDED)


def steps_entry(count: int, units: int) -> Entry:
    state: dict[str, Shape] = {"hidden": (units,), "progress": (sum(_PROGRESS),), "plan": (sum(_PLAN) + units,)}
    return Entry(partial(steps, count), state, ("frames" if count > 1 else "frame", NEXT + "hidden", NEXT + "progress"))
