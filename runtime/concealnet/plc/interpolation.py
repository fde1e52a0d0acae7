"""Fills a whole gap from both of its sides, with a cell's `gap_plan`, `gap_frames` and `gap_join`."""

import numpy as np

from ..dsp.pcm import MODEL_RATE, Floats
from ..dsp.resampling import resampler
from ..nn.backends import Engine
from ..nn.ops import NUMPY
from .arithmetic.interpolation import Sides, eased_in, noise_share, sides_at_model_rate, spliced
from .arithmetic.levels import saturated
from .arithmetic.rates import NOISE_BLOCKS, block_at_stream_rate, high_band, with_high_band
from .cells.interpolator.edges import edge_errors, joined
from .cells.interpolator.stft import HOP
from .cells.interpolator.synthesis import BLOCK_SAMPLES, MAX_BLOCKS, SEGMENT_SAMPLES

MIN_GAP_SAMPLES, MAX_GAP_SAMPLES = 80, MAX_BLOCKS * BLOCK_SAMPLES - HOP


def interpolated(engine: Engine, past: Floats, future: Floats, lengths: tuple[int, int, int], rate: int) -> Floats:
    """`past` and `future` are [1, history]. `lengths` are `gap_plan`'s, but at `rate`."""
    sides, samples = sides_at_model_rate(NUMPY, past, future, rate), lengths[0]
    low = _at_model_rate(engine, sides, np.rint(np.array([lengths], np.float32) * np.float32(MODEL_RATE / rate)))
    if rate == MODEL_RATE:
        gap = low[:, HOP : HOP + samples]
    else:
        gap = _at_stream_rate(low, sides, (past, future[:, ::-1]), samples, rate)
    audio: Floats = saturated(NUMPY, gap)[0]
    return audio


def _at_model_rate(engine: Engine, sides: Sides, lengths: Floats) -> Floats:
    """The gap, with a hop of real audio before it and at least as much after it."""
    run, length = engine.run, lengths[:, :1]
    *plan, predictors = run["gap_plan"](sides.levelled, lengths)
    starts = range(0, int(length.item()) + HOP, BLOCK_SAMPLES)
    synthesis = np.zeros((1, starts[-1] + SEGMENT_SAMPLES), np.float32)
    for start in starts:
        place = np.array([[start, length.item()]], np.float32)
        synthesis[:, start : start + SEGMENT_SAMPLES] += run["gap_frames"](place, *plan)[0]
    (corrections,) = run["gap_join"](edge_errors(NUMPY, synthesis, sides.levelled, length), predictors)
    low: Floats = spliced(NUMPY, joined(NUMPY, synthesis, corrections, length), sides.levelled, length) * sides.gain
    return low


def _at_stream_rate(low: Floats, sides: Sides, histories: tuple[Floats, Floats], samples: int, rate: int) -> Floats:
    """Above the model's band, noise with the past's spectrum cross-fades into noise with the future's."""
    up = resampler(MODEL_RATE, rate)
    gap = np.empty((-(-samples // up.block_out), 1, up.block_out), np.float32)
    low = np.concatenate([low[:, HOP - up.margin :], np.zeros((1, up.block_in), np.float32)], 1)
    bands = [
        high_band(NUMPY, history, sides.levelled[:, side] * sides.gain, rate)
        for side, history in enumerate(histories if rate > MODEL_RATE else ())
    ]
    gains = [np.float32(1)] * len(bands)
    for index, block in enumerate(gap):
        padded = low[:, index * up.block_in :][:, : up.block_in + 2 * up.margin]
        block[:] = block_at_stream_rate(NUMPY, padded, rate)
        for side, (noise, treble_level) in enumerate(bands):
            share = noise_share(NUMPY, up.block_out, index * up.block_out, samples, side)
            noise = noise.reshape(NOISE_BLOCKS, 1, -1)[index % NOISE_BLOCKS] * share
            block[:], gains[side] = with_high_band(NUMPY, block, padded, noise, treble_level, gains[side])
    audio = gap.reshape(1, -1)[:, :samples]
    for edge, margin in zip((audio, audio[:, ::-1]), sides.margins, strict=True):
        edge[:, : len(margin)] = eased_in(edge[:, : len(margin)], margin)
    return audio
