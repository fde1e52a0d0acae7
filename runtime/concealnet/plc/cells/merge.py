"""Merges the concealments from both sides of a gap, with a learned gain and phase shift for each time and frequency.

One small network serves every frequency. It sees the three signals' levels and phase differences there and nearby.
"""

import numpy as np

from ...nn.cell import FRAME_SAMPLES, Entry, Shape, Weights, dense, dense_shapes
from ...nn.ops import Array, Ops
from ..settings import MERGE_SAMPLES, MERGE_WINDOW_SAMPLES, rising_ramp
from .stft import BINS, HANN, STFT, WINDOW

SIGNALS = 3  # what is playing, the extrapolation of the past, and that of the future
_FRAMES, _MADE_FRAMES = 6, 5  # the last one lies after the gap
_LEAD = _MADE_FRAMES * FRAME_SAMPLES - MERGE_WINDOW_SAMPLES  # centres the last made frame on the gap's end
_TRAIL = (_FRAMES + 1) * FRAME_SAMPLES - _LEAD - MERGE_SAMPLES
_LENGTHS = 3
_FEATURES = (SIGNALS + 4) * _FRAMES + 2
_CONTROLS = 3 * SIGNALS * _MADE_FRAMES
_POWER_FLOOR = np.float32(1e-5)
_PLACES = np.arange(-MERGE_WINDOW_SAMPLES, MERGE_SAMPLES - MERGE_WINDOW_SAMPLES, dtype=np.float32)
_FREQUENCIES = np.log1p(np.arange(BINS, dtype=np.float32)[None] / 4) - 2
_LOG_POWER_SCALE = 0.4
_PACKET_SAMPLES = 320  # the unit in which the network is told lengths
_FUTURE_TAPER_SAMPLES = 16  # at the end of what is known after the gap
_JOIN_SAMPLES = 24  # at the gap's end, over which the result cross-fades to the future's extrapolation
# What a network that puts out zeros does: a gain with no phase shift, and gate logits for each signal and frame.
_RESTING_GAIN = 1.3
_RESTING_GATES = np.array([[1, 0, -0.5, -1, -2], [-3] * 5, [-3, -2, -1, -0.5, 0]], np.float32)[..., None]
_JOIN = np.concatenate([np.zeros(MERGE_WINDOW_SAMPLES - _JOIN_SAMPLES), rising_ramp(_JOIN_SAMPLES)], dtype=np.float32)


def _agreement(real: Array, imag: Array, powers: Array, signal: int) -> list[Array]:
    """The cosine and sine of a signal's phase against the future's, shrunk where their levels differ."""
    scale = 2 / (powers[:, signal] + powers[:, 2])
    a, b, c, d = real[:, signal] * scale, imag[:, signal] * scale, real[:, 2], imag[:, 2]
    return [a * c + b * d, a * d - b * c]


def _controls(ops: Ops, weights: Weights, features: Array, lengths: Array) -> Array:
    """features [batch, feature, bin] -> [batch, control, bin]"""
    batch = features.shape[0]
    x = ops.reshape(ops.transpose(features, (0, 2, 1)), (-1, _FEATURES))
    situation = ops.relu(dense(weights, "merge.lengths", ops.tanh(lengths * (1 / _PACKET_SAMPLES)) * 4 - 2))
    x = ops.relu(dense(weights, "merge.bin", x))
    units = x.shape[-1]
    summary = ops.reshape(x, (batch, BINS, units))[:, : BINS // 4]
    summary = ops.reshape(ops.sum(ops.transpose(summary, (0, 2, 1))), (batch, units)) * (4 / BINS)
    shared = dense(weights, "merge.shared", ops.concat([summary, situation]))

    rows = ops.reshape(x, (batch, -1))
    near = ops.frames(ops.concat([rows[:, :units], rows, rows[:, -units:]]), 3 * units, units)
    x = ops.reshape(ops.reshape(near, (-1, 3 * units)) @ weights["merge.near"], (batch, BINS, -1))
    x = ops.reshape(ops.relu(x + ops.reshape(shared, (batch, 1, -1))), (batch * BINS, -1))
    x = x + ops.relu(dense(weights, "merge.deep", x))
    return ops.transpose(ops.reshape(dense(weights, "merge.output", x), (batch, BINS, _CONTROLS)), (0, 2, 1))


def merge(ops: Ops, weights: Weights, signals: Array, lengths: Array) -> tuple[Array]:
    """signals [batch, 3, 640] at level 1, with the gap's end at 480 -> their first 480 samples, merged.

    `lengths` [batch, 3] holds the samples in the gap, those of them still to be played, and those known after it.
    """
    batch = signals.shape[0]
    known = ops.minimum(ops.relu((lengths[:, 2:] - _PLACES) * (1 / _FUTURE_TAPER_SAMPLES)), np.float32(1))
    rows = ops.reshape(signals * ops.reshape(known, (batch, 1, -1)), (batch * SIGNALS, -1))
    padding = rows[:, :_TRAIL] * 0
    frames = ops.frames(ops.concat([padding[:, :_LEAD], rows, padding]), WINDOW, FRAME_SAMPLES)
    spectra = ops.reshape(ops.dft(frames, STFT), (batch, SIGNALS, _FRAMES, WINDOW))
    real, imag = spectra[..., :BINS], spectra[..., BINS:]
    powers = real * real + imag * imag + _POWER_FLOOR

    levels = ops.log(powers) * _LOG_POWER_SCALE
    at_end = levels[:, 2:, _MADE_FRAMES - 1 : _MADE_FRAMES]
    parts = [levels - at_end, *_agreement(real, imag, powers, 0), *_agreement(real, imag, powers, 1)]
    at_end = at_end[:, 0, 0]
    features = ops.concat(
        [*(ops.reshape(part, (batch, -1)) for part in parts), at_end * 0.5 + 1, at_end * 0 + _FREQUENCIES]
    )
    controls = _controls(ops, weights, ops.reshape(features, (batch, _FEATURES, BINS)), lengths)

    size = SIGNALS * _MADE_FRAMES
    gates, in_phase, quadrature = (
        ops.reshape(controls[:, i : i + size], (batch, SIGNALS, -1, BINS)) for i in (0, size, 2 * size)
    )
    gates = ops.sigmoid(gates + _RESTING_GATES)
    in_phase, quadrature = (in_phase + _RESTING_GAIN) * gates, quadrature * gates
    real, imag = real[:, :, :_MADE_FRAMES], imag[:, :, :_MADE_FRAMES]
    turned = ops.concat([real * in_phase - imag * quadrature, real * quadrature + imag * in_phase])
    windows = ops.idft(turned[:, 0] + turned[:, 1] + turned[:, 2], STFT)

    heads, tails = (
        ops.reshape(half, (batch, -1)) for half in (windows[..., :FRAME_SAMPLES], windows[..., FRAME_SAMPLES:])
    )
    lead_in = signals[:, 0, : FRAME_SAMPLES - _LEAD] * HANN[FRAME_SAMPLES + _LEAD :]
    merged = heads[:, _LEAD:] + ops.concat([lead_in, tails[:, :-FRAME_SAMPLES]])
    return (merged + (signals[:, 2, :MERGE_WINDOW_SAMPLES] - merged) * _JOIN,)


def merge_shapes(units: int) -> dict[str, Shape]:
    narrow = units // 2
    return {
        **dense_shapes("merge.lengths", _LENGTHS, narrow),
        **dense_shapes("merge.bin", _FEATURES, narrow),
        **dense_shapes("merge.shared", 2 * narrow, units),
        "merge.near": (3 * narrow, units),
        **dense_shapes("merge.deep", units, units),
        **dense_shapes("merge.output", units, _CONTROLS),
    }


MERGE = Entry(merge, {"signals": (SIGNALS, MERGE_SAMPLES), "lengths": (_LENGTHS,)}, ("merged",))
