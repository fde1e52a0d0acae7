"""Trains the default cell's merge on the revisions that a stream makes, with the rest of the cell frozen."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.nn.cell import FRAME_SAMPLES, Weights
from concealnet.nn.ops import Array
from concealnet.plc.cells.decoder import steps
from concealnet.plc.cells.merge import merge
from concealnet.plc.cells.pitch import ONSET_FRAMES
from concealnet.plc.settings import (
    BLEND_SAMPLES,
    HISTORY_SAMPLES,
    MERGE_SAMPLES,
    MERGE_WINDOW_SAMPLES,
    RevisionSchedule,
    rising_ramp,
)

from ..losses import SoundLoss, random_shift
from ..objective import Objective, Setup
from ..tf_ops import TENSORFLOW
from .gap_examples import add_earlier_gap, speech_sources
from .gaps import levelled

CELLS = ("pitch",)
_GAPS = [100, 160, 160, 320, 320, 320, 320, 320, 320, 320, 480, 640, 640, 640, 960, 1120]
_FORWARD_STEPS = 13
_DELAYS = [160, 240, 320, 320, 320, 320, 320, 400, 480]
_REVISIONS = 3
_LIVE_SHARE = 0.625
_BEFORE, _AFTER = 544, 512  # of the loss's view around the merged stretch
_MARGIN = 1600  # more on each side, for its wider view


def _revisions(length: int, live: bool, rng: np.random.Generator) -> list[tuple[int, int]]:
    """(samples still to play, samples known after the gap) at each look."""
    remaining = min(length, MERGE_WINDOW_SAMPLES)
    if not live:  # The next packet in hand, or a recording.
        return [(int(rng.choice([remaining, min(remaining, 320)])), int(rng.choice([160, 320, 320, 640, 640])))]
    return list(RevisionSchedule().revisions(length, int(rng.choice(_DELAYS))))[:_REVISIONS]


def build(setup: Setup, **loss_weights: float) -> Objective:
    """The first examples of a batch are live, with up to three revisions. The others have one."""
    batch_size, sound_loss = setup.stage.batch_size, SoundLoss(**loss_weights)
    counts = [batch_size] + [max(1, round(batch_size * _LIVE_SHARE))] * (_REVISIONS - 1)
    lead = _BEFORE + MERGE_WINDOW_SAMPLES
    sources = speech_sources(setup.data)

    def batch(split: str, rng: np.random.Generator) -> Sequence[Array]:
        wider = sources[split].cuts(batch_size, lead + max(_GAPS) + HISTORY_SAMPLES + 2 * _MARGIN, rng)
        cuts, gaps = wider[:, _MARGIN:], rng.choice(_GAPS, batch_size)
        pasts, targets = (
            cuts[:, :lead].copy(),
            np.stack([cut[gap:][: lead + _AFTER] for cut, gap in zip(cuts, gaps, strict=True)]),
        )
        futures = np.zeros((_REVISIONS, batch_size, HISTORY_SAMPLES), np.float32)
        lengths = np.ones((_REVISIONS, batch_size, 3), np.float32)
        blends = np.zeros((_REVISIONS, batch_size, MERGE_WINDOW_SAMPLES), np.float32)
        for row, gap in enumerate(gaps):
            if rng.random() < 0.1:
                add_earlier_gap(pasts[row, -HISTORY_SAMPLES:], rng)
            for look, (remaining, known) in enumerate(_revisions(int(gap), row < counts[1], rng)):
                futures[look, row, :known] = cuts[row, lead + gap :][:known]
                lengths[look, row] = gap, remaining, known
                blends[look, row, -remaining:] = 1
                blends[look, row, -remaining:][:BLEND_SAMPLES] = rising_ramp(BLEND_SAMPLES)
        futures = np.concatenate([future[:count] for future, count in zip(futures, counts, strict=True)])
        return [pasts, gaps[:, None].astype(np.float32), futures, lengths, blends, targets, wider, random_shift(rng)]

    def continued(weights: Weights, history: Array, backward: bool) -> Array:
        frozen = {name: tf.stop_gradient(values) for name, values in weights.items()}
        history, level = levelled(history)
        flags = tf.fill((history.shape[0], 1), float(backward))
        audio, *state = setup.cell.entries["onset"].function(TENSORFLOW, frozen, history, flags)
        if not backward:
            audio = tf.concat([audio, steps(_FORWARD_STEPS - ONSET_FRAMES, TENSORFLOW, frozen, *state)[0]], -1)
        return audio * level

    def loss(weights: Weights, batch: Sequence[Array], seed: Array | None) -> Array:
        pasts, gaps, futures, lengths, blends, targets, wider, shift = batch
        onward = tf.concat([pasts, continued(weights, pasts[:, -HISTORY_SAMPLES:], backward=False)], -1)
        onward = TENSORFLOW.take(onward, gaps + np.arange(_BEFORE + MERGE_SAMPLES, dtype=np.float32))
        before = continued(weights, futures[:, ::-1], backward=True)[:, MERGE_WINDOW_SAMPLES - 1 :: -1]
        from_futures = tf.split(tf.concat([before, futures[:, : MERGE_SAMPLES - MERGE_WINDOW_SAMPLES]], -1), counts)

        playing = onward[:, _BEFORE:lead]
        for look, (count, from_future) in enumerate(zip(counts, from_futures, strict=True)):
            current = tf.concat([playing[:count], from_future[:, MERGE_WINDOW_SAMPLES:]], -1)
            signals = tf.stop_gradient(tf.stack([current, onward[:count, _BEFORE:], from_future], 1))
            level = tf.sqrt(tf.reduce_mean(signals * signals, [1, 2]) + 1e-12)[:, None]
            (merged,) = merge(TENSORFLOW, weights, signals / level[:, None], lengths[look, :count])
            change = (merged * level - playing[:count]) * blends[look, :count]
            playing += tf.pad(change, [[0, batch_size - count], [0, 0]])
        return sound_loss(targets, tf.concat([onward[:, :_BEFORE], playing, targets[:, lead:]], -1), wider, shift)

    return Objective(batch, loss, batch_size * _FORWARD_STEPS * FRAME_SAMPLES / MODEL_RATE)
