"""Synthesizes three frames of a gap, as a weighted sum of the four loops and noise.

One network sets each frame's gains band by band. Below 4 kHz a second one, shared by all frequencies, refines each
loop's gain and phase bin by bin.
"""

from functools import cache

import numpy as np

from ....dsp.spectra import rows_times
from ....nn.cell import Shape, Weights, dense, dense_shapes
from ....nn.ops import Array, Ops
from ..cycles import CYCLES, TABLE_SAMPLES
from ..oscillator import read_wavetables
from .alignment import LOOPS, TABLE_INSET, phases_along
from .postfilter import postfilter
from .stft import BAND_MEANS, BANDS, BANDS_TO_BINS, BINS, HANN, HOP, POWER_FLOOR, STFT, WINDOW, band_levels

FRAMES = 3  # enough for a packet of 20 ms
BLOCK_SAMPLES = FRAMES * HOP
SEGMENT_SAMPLES = BLOCK_SAMPLES + HOP  # It starts one hop before its block.
MAX_BLOCKS = 8
TABLES = LOOPS * TABLE_SAMPLES

_SOURCES = LOOPS + 1  # the last is noise
_LOW_BINS = BINS // 2
_HINTS = 7  # maps by which the frame network informs the bin network
_PAIRS = ((0, 2), (1, 3), (0, 1), (2, 3))  # of loops: across the gap, and then within each side
_BIN_FEATURES = FRAMES * (LOOPS + 2 * len(_PAIRS) + _HINTS)
_BIN_CONTROLS = FRAMES * (_SOURCES + 2 * LOOPS)
_TIME_SCALES = np.array([100, 300, 900, 2700], np.float32)
_FRAME_FEATURES = (LOOPS + CYCLES) * BANDS + 2 * len(_TIME_SCALES) + 1

_TIMES = np.arange(-HOP, BLOCK_SAMPLES, dtype=np.float32)
_CENTRES = np.arange(0, BLOCK_SAMPLES, HOP, dtype=np.float32)[:, None]
_IS_BACKWARD = np.repeat(np.array([[0], [1]], np.float32), CYCLES, 0)
_MAX_GAIN = np.float32(3)
_DECAYED = np.float32(-8)  # nepers
_RESTING_NOISE = np.float32(-3)
_MAX_PEAK = np.float32(1.1)  # against the peak of both sides
_ENVELOPE = 1 / np.maximum(HANN, np.float32(0.3))


@cache
def _noise() -> Array:
    # The legacy generator's sequence is frozen across numpy releases.
    return np.random.RandomState(0).standard_normal((1, MAX_BLOCKS * BLOCK_SAMPLES + HOP)).astype(np.float32)


def _stacked(ops: Ops, parts: list[Array]) -> Array:
    """Each [batch, ..., n] -> [batch, rows of them all, n]"""
    batch, width = parts[0].shape[0], parts[0].shape[-1]
    return ops.reshape(ops.concat([ops.reshape(part, (batch, -1)) for part in parts]), (batch, -1, width))


def _frame_maps(ops: Ops, weights: Weights, context: Array, bands: Array, timing: Array) -> Array:
    """bands [batch, feature, frame, band], timing [batch, frame, n] -> [batch, source or hint, frame, band]"""
    batch = context.shape[0]
    features = ops.concat([ops.reshape(ops.transpose(bands, (0, 2, 1, 3)), (batch, FRAMES, -1)), timing])
    x = ops.reshape(dense(weights, "gap.frame0", ops.reshape(features, (batch * FRAMES, -1))), (batch, FRAMES, -1))
    x = ops.reshape(ops.relu(x + ops.reshape(context, (batch, 1, -1))), (batch * FRAMES, -1))
    x = x + ops.relu(dense(weights, "gap.frame1", x))
    maps = ops.reshape(dense(weights, "gap.frame.output", x), (batch, FRAMES, -1, BANDS))
    return ops.transpose(maps, (0, 2, 1, 3))


def _bin_controls(ops: Ops, weights: Weights, features: Array) -> Array:
    """features [batch, feature, low bin] -> [batch, control, frame, bin], which are zero above the low bins"""
    batch = features.shape[0]
    x = ops.relu(dense(weights, "gap.bin0", ops.reshape(ops.transpose(features, (0, 2, 1)), (-1, _BIN_FEATURES))))
    units, rows = x.shape[-1], ops.reshape(x, (batch, -1))
    neighbours = ops.frames(ops.concat([rows[:, :units], rows, rows[:, -units:]]), 3 * units, units)
    x = ops.relu(dense(weights, "gap.bin1", ops.reshape(neighbours, (-1, 3 * units))))
    x = x + ops.relu(dense(weights, "gap.bin2", x))
    controls = ops.transpose(ops.reshape(dense(weights, "gap.bin.output", x), (batch, _LOW_BINS, -1)), (0, 2, 1))
    return ops.reshape(ops.concat([controls, controls * 0]), (batch, -1, FRAMES, BINS))


def _cross_spectra(real: Array, imag: Array, first: int, second: int) -> tuple[Array, Array]:
    a, b, c, d = real[:, first], imag[:, first], real[:, second], imag[:, second]
    return a * c + b * d, a * d - b * c


def gap_frames(
    ops: Ops,
    weights: Weights,
    place: Array,
    tables: Array,
    tracks: Array,
    decays: Array,
    context: Array,
    peak: Array,
    training_noise: Array = None,
) -> tuple[Array]:
    """`place` [batch, 2] is where a block starts in the gap, and the gap's length -> 640 samples to overlap-add.

    Training varies the noise [batch, 640], or the gains would learn to flutter with one stretch of it. It also goes
    without the postfilter, which it would learn to undo.
    """
    batch, is_training = place.shape[0], training_noise is not None
    start, length = (ops.reshape(place[:, index], (batch, 1, 1)) for index in range(2))
    distances = (start + _TIMES) * (1 - 2 * _IS_BACKWARD) + (length - 1) * _IS_BACKWARD
    loops = read_wavetables(ops, tables, tracks[:, :, :1], phases_along(ops, tracks, distances, length), TABLE_INSET)
    # A window is too long to follow a sudden onset or end, so each loop also decays away from its edge.
    loops = loops * ops.exp(ops.maximum(ops.relu(distances) * ops.reshape(0 - decays, (batch, LOOPS, 1)), _DECAYED))
    noise = training_noise if is_training else ops.take(_noise(), place[:, :1] + (_TIMES + HOP))
    sources = ops.reshape(_stacked(ops, [loops, noise]), (batch * _SOURCES, SEGMENT_SAMPLES))
    spectra = ops.reshape(ops.dft(ops.frames(sources, WINDOW, HOP), STFT), (batch, _SOURCES, FRAMES, WINDOW))
    real, imag = spectra[:, :LOOPS, :, :BINS], spectra[:, :LOOPS, :, BINS:]
    powers = real * real + imag * imag + POWER_FLOOR
    levels = band_levels(ops, powers)

    crosses = [_cross_spectra(real, imag, *pair) for pair in _PAIRS]
    coherence = [
        rows_times(ops, cross[0], BAND_MEANS) * ops.exp((levels[:, first] + levels[:, second]) * -0.5) * 2
        for cross, (first, second) in zip(crosses[:CYCLES], _PAIRS, strict=False)
    ]
    centres = start + _CENTRES
    share = ops.minimum(centres / length, np.float32(1))  # of the way through the gap
    timing = ops.concat([ops.tanh(centres / _TIME_SCALES), ops.tanh((length - centres) / _TIME_SCALES), share]) * 4 - 2
    bands = ops.reshape(_stacked(ops, [levels * 0.3 + 1, *coherence]), (batch, -1, FRAMES, BANDS))
    maps = _frame_maps(ops, weights, context, bands, timing)

    low_powers, to_low_bins = powers[..., :_LOW_BINS], np.ascontiguousarray(BANDS_TO_BINS[:, :_LOW_BINS])
    features = [(ops.log(low_powers) - rows_times(ops, levels, to_low_bins)) * 0.6 + 0.4]
    for cross, (first, second) in zip(crosses, _PAIRS, strict=True):
        magnitude = ops.sqrt(low_powers[:, first] * low_powers[:, second])
        features += [part[..., :_LOW_BINS] / magnitude for part in cross]
    features.append(rows_times(ops, maps[:, _SOURCES:], to_low_bins))
    controls = _bin_controls(ops, weights, _stacked(ops, features))

    # Untrained, the gains cross-fade from one side to the other.
    nearness = ops.reshape(share, (batch, 1, FRAMES, 1)) * (2 * _IS_BACKWARD[..., None] - 1) + (
        1 - _IS_BACKWARD[..., None]
    )
    resting = ops.log(nearness * 0.2 + 0.002)
    logits = rows_times(ops, maps[:, :_SOURCES], BANDS_TO_BINS) + controls[:, :_SOURCES]
    gains = ops.sigmoid(logits[:, :LOOPS] + resting) * _MAX_GAIN
    along, across = (controls[:, _SOURCES:-LOOPS] + 1) * gains, controls[:, -LOOPS:] * gains
    mix = ops.concat([real * along - imag * across, real * across + imag * along])

    amplitudes = ops.exp(levels * 0.5) * (nearness * 0.5)
    envelope = rows_times(ops, _sum_of_loops(amplitudes), BANDS_TO_BINS)
    noise_gains = ops.sigmoid(logits[:, LOOPS] + _RESTING_NOISE) * envelope * _MAX_GAIN
    mix = _sum_of_loops(mix)
    if not is_training:
        loop_gains, noise_gains = postfilter(ops, mix, noise_gains, ops.minimum(centres, length - centres))
        mix = mix * ops.concat([loop_gains, loop_gains])
    frames = ops.idft(mix + spectra[:, LOOPS] * ops.concat([noise_gains, noise_gains]), STFT)
    return (_overlap_added(ops, _limited(ops, frames, peak)),)


def _sum_of_loops(x: Array) -> Array:
    return x[:, 0] + x[:, 1] + x[:, 2] + x[:, 3]


def _limited(ops: Ops, frames: Array, peak: Array) -> Array:
    """Turns down each frame whose peak passes that of the real audio."""
    unwindowed, ceiling = frames * _ENVELOPE, ops.reshape(peak * _MAX_PEAK, (-1, 1, 1))
    return frames * (ceiling / ops.sqrt(ops.maximum(ops.max(unwindowed * unwindowed), ceiling * ceiling) + 1e-9))


def _overlap_added(ops: Ops, frames: Array) -> Array:
    heads, tails = (ops.reshape(half, (-1, BLOCK_SAMPLES)) for half in (frames[..., :HOP], frames[..., HOP:]))
    return ops.concat([heads[:, :HOP], heads[:, HOP:] + tails[:, :-HOP], tails[:, -HOP:]])


def synthesis_shapes(frame_units: int, bin_units: int) -> dict[str, Shape]:
    return {
        **dense_shapes("gap.frame0", _FRAME_FEATURES, frame_units),
        **dense_shapes("gap.frame1", frame_units, frame_units),
        **dense_shapes("gap.frame.output", frame_units, (_SOURCES + _HINTS) * BANDS),
        **dense_shapes("gap.bin0", _BIN_FEATURES, bin_units // 2),
        **dense_shapes("gap.bin1", 3 * (bin_units // 2), bin_units),
        **dense_shapes("gap.bin2", bin_units, bin_units),
        **dense_shapes("gap.bin.output", bin_units, _BIN_CONTROLS),
    }
