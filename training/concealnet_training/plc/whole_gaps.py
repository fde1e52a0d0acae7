"""Trains the default cell's whole-gap network, which shares no weights with the rest of the cell."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import tensorflow as tf

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.errors import InputError
from concealnet.nn.cell import Weights
from concealnet.nn.ops import Array
from concealnet.plc.cells.interpolator.analysis import gap_plan
from concealnet.plc.cells.interpolator.edges import edge_errors, gap_join, joined
from concealnet.plc.cells.interpolator.stft import HOP
from concealnet.plc.cells.interpolator.synthesis import BLOCK_SAMPLES, MAX_BLOCKS, SEGMENT_SAMPLES, gap_frames
from concealnet.plc.settings import HISTORY_SAMPLES

from ..losses import SoundLoss, random_shift
from ..objective import Objective, Setup
from ..tf_ops import TENSORFLOW
from .gap_examples import speech_sources
from .whole_gap_examples import LEAD_IN, Example, draw_example

CELLS = ("pitch",)
# Examples are grouped by the blocks that their gaps need: each group's share of a batch, and its shortest gap.
_GROUPS = {1: (0.44, 80), 2: (0.3, 321), 4: (0.2, 801), MAX_BLOCKS: (0.06, 1761)}
_WHOLE_PACKET_SHARE = 0.8


def _longest_gap(blocks: int) -> int:
    return blocks * BLOCK_SAMPLES - HOP


def _draw_gap(blocks: int, rng: np.random.Generator) -> int:
    shortest, longest = _GROUPS[blocks][1], _longest_gap(blocks)
    if rng.random() > _WHOLE_PACKET_SHARE:
        return int(rng.integers(shortest, longest + 1))
    packet = 320 if rng.random() < 0.8 else 160
    return packet * int(rng.integers(-(-shortest // packet), longest // packet + 1))


def _sides(example: Example) -> Array:
    after = np.zeros(HISTORY_SAMPLES, np.float32)
    after[: example.known_after] = example.heard[HISTORY_SAMPLES + example.gap :][: example.known_after]
    return np.stack([example.heard[:HISTORY_SAMPLES], after[::-1]])


def _synthesized(
    weights: Weights, plan: Sequence[Array], gaps: Array, noise: Array, groups: list[tuple[int, slice]]
) -> list[Array]:
    """For each group [examples, samples]. The blocks of all groups run as one batch."""
    blocks = [(block * BLOCK_SAMPLES, rows) for count, rows in groups for block in range(count)]
    places = tf.concat([tf.concat([gaps[rows] * 0 + start, gaps[rows]], -1) for start, rows in blocks], 0)
    plans = [tf.concat([tensor[rows] for _, rows in blocks], 0) for tensor in plan]
    tables, tracks, decays, context, peak = plans
    (segments,) = gap_frames(TENSORFLOW, weights, places, tables, tracks, decays, context, peak, noise)
    parts = iter(tf.split(segments, [rows.stop - rows.start for _, rows in blocks]))
    return [
        sum(
            tf.pad(next(parts), [[0, 0], [block * BLOCK_SAMPLES, (count - 1 - block) * BLOCK_SAMPLES]])
            for block in range(count)
        )
        for count, _ in groups
    ]


def build(setup: Setup, coded_share: float = 0.15, **loss_weights: float) -> Objective:
    """`coded_share` of the gaps that last two packets or more go through Opus or G.722."""
    if "gap_plan" not in setup.cell.entries:
        raise InputError(f"recipe {setup.recipe.name}: objective whole_gaps needs an `interpolator` in the config")
    sound_loss, sources = SoundLoss(**loss_weights), speech_sources(setup.data)
    counts = [max(1, round(setup.stage.batch_size * share)) for share, _ in _GROUPS.values()]
    groups = [
        (blocks, slice(end - count, end))
        for blocks, count, end in zip(_GROUPS, counts, accumulate(counts), strict=True)
    ]

    def batch(split: str, rng: np.random.Generator) -> Sequence[Array]:
        examples: list[Example] = []
        signals = []
        for blocks, count in zip(_GROUPS, counts, strict=True):
            cuts = sources[split].cuts(count, LEAD_IN + _longest_gap(blocks) + HISTORY_SAMPLES, rng)
            examples += [draw_example(cut, _draw_gap(blocks, rng), coded_share, rng) for cut in cuts]
            signals.append(np.array([(one.sent, one.heard) for one in examples[-count:]]))
        lengths = np.array([(one.gap, one.known_after, one.concealed_before) for one in examples], np.float32)
        noise = rng.standard_normal((np.dot(counts, list(_GROUPS)), SEGMENT_SAMPLES), np.float32)
        return [np.stack([_sides(one) for one in examples]), lengths, noise, random_shift(rng), *signals]

    def loss(weights: Weights, batch: Sequence[Array], seed: Array | None) -> Array:
        sides, lengths, noise, shift, *signals = batch
        level = tf.sqrt(tf.reduce_mean(sides * sides, [1, 2]) + 1e-12)[:, None]
        sides, gaps = sides / level[:, None], lengths[:, :1]
        *plan, predictors = gap_plan(TENSORFLOW, weights, sides, lengths)
        total = 0.0
        for (blocks, rows), synthesis, pair in zip(
            groups, _synthesized(weights, plan, gaps, noise, groups), signals, strict=True
        ):
            errors = edge_errors(TENSORFLOW, synthesis, sides[rows], gaps[rows])
            (corrections,) = gap_join(TENSORFLOW, weights, errors, predictors[rows])
            made = joined(TENSORFLOW, synthesis, corrections, gaps[rows])[:, HOP:-HOP] * level[rows]
            sent, heard = pair[:, 0], pair[:, 1]
            is_lost = np.arange(made.shape[1], dtype=np.float32) < gaps[rows]
            gap = tf.where(is_lost, made, heard[:, HISTORY_SAMPLES:-HISTORY_SAMPLES])
            played = tf.concat([heard[:, :HISTORY_SAMPLES], gap, heard[:, -HISTORY_SAMPLES:]], -1)
            total += _GROUPS[blocks][0] * blocks**0.5 * sound_loss(sent, played, sent, shift)
        return total

    seconds = sum(count * _longest_gap(blocks) for blocks, count in zip(_GROUPS, counts, strict=True)) / MODEL_RATE
    return Objective(batch, loss, seconds, jit_compile=True)
