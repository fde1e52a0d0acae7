"""1 - CCC of arousal and of valence on excerpts of single recordings, with a side task of flagging speech."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import tensorflow as tf

from concealnet.emotion.cells.layers import EmotionCell, no_dropout
from concealnet.errors import InputError
from concealnet.nn.cell import Weights
from concealnet.nn.ops import Array
from concealnet_data.corpora.ratings import EMOTION_POINTS, rated_clips
from concealnet_data.simulation.degrade import open_surroundings

from ..objective import Objective, Setup
from ..tf_ops import TENSORFLOW
from .augmentation import Augmentation
from .clip_examples import STEP_SECONDS, ClipExamples
from .losses import ccc_loss

CELLS = ("voice", "waveform")
_TINY = 1e-6
_SPEECH_WEIGHT = 0.5


def checked_cell(setup: Setup, class_weight: float) -> EmotionCell:
    assert isinstance(setup.cell, EmotionCell)
    if class_weight and setup.cell.weights["output.bias"] != (2 + 2 * len(EMOTION_POINTS),):
        raise InputError(f"recipe {setup.recipe.name}: naming emotions needs classes = {2 * len(EMOTION_POINTS)}")
    return setup.cell


def _frames(rows: Array, length: int, hop: int) -> Array:
    """For a `length` of whole hops. The gradient of a split is several times quicker than that of a slice."""
    spare, batch = length - hop, rows.shape[0]
    shifted = [tf.split(rows, [start, -1, spare - start], 1)[1] for start in range(0, length, hop)]
    return tf.concat([tf.reshape(part, (batch, -1, hop)) for part in shifted], -1)


def network_outputs(cell: EmotionCell, weights: Weights, features: Array, dropout: float, seed: Array | None) -> Array:
    """[batch, steps, outputs], from a fresh state. Without a `seed` there is no dropout."""
    layers = count()

    def drop(x: Array) -> Array:
        return tf.nn.experimental.stateless_dropout(x, dropout, tf.add(seed, next(layers)))

    state = [tf.zeros((features.shape[0], *shape)) for shape in cell.network_state.values()]
    ops = replace(TENSORFLOW, frames=_frames)
    return cell.network(ops, weights, features, state, no_dropout if seed is None else drop)[0]


def _mixed(batch: Sequence[Array], mixup: float, rng: np.random.Generator) -> list[Array]:
    """Blends each excerpt with its neighbour in the batch, targets and all, in a Beta(mixup, mixup) ratio."""
    features, target, is_rated, *others = batch
    share = rng.beta(mixup, mixup, len(features)).astype(np.float32)
    share = np.minimum(share, 1 - share)
    features, target, is_rated, *others = (
        part + (np.roll(part, 1, axis=0) - part) * share.reshape(-1, *[1] * (part.ndim - 1))
        for part in (features, target * is_rated[..., None], is_rated, *others)
    )
    return [features, target / (is_rated[..., None] + _TINY), is_rated, *others]


def build(
    setup: Setup,
    segment_seconds: float,
    copies: int = 1,
    augment: Mapping[str, float] | None = None,
    noise_share: float = 0.0,
    dropout: float = 0.0,
    feature_shift: float = 0.0,
    mixup: float = 0.0,
    mean_share: float = 0.0,
    class_weight: float = 0.0,
) -> Objective:
    """`mean_share` of the CCC loss is on each excerpt's mean reading, and the rest on single readings.

    `feature_shift` is the spread of an offset on each feature, constant over an excerpt, as of another voice or
    microphone. `class_weight` adds the task of naming the heard and the acted emotion, where a corpus has them.
    """
    cell, data, size = checked_cell(setup, class_weight), setup.data, setup.stage.batch_size
    clips = {split: rated_clips(data.corpus, split) for split in ("train", "valid")}
    # Excerpts much longer than the recordings would be mostly padding.
    steps = math.ceil(min(segment_seconds, float(np.median([clip.seconds for clip in clips["train"]]))) / STEP_SECONDS)
    augmentation, surroundings = Augmentation(**augment or {}), open_surroundings(data.noise, data.rooms, "train")
    examples = {
        split: ClipExamples(clips[split], cell, steps, most, augmentation, surroundings)
        for split, most in (("train", copies), ("valid", min(copies, 2)))
    }

    def batch(split: str, rng: np.random.Generator) -> Sequence[Array]:
        drawn = [examples[split].draw(rng, noise_share) for _ in range(size)]
        features, *targets = (np.array(column, np.float32) for column in zip(*drawn, strict=True))
        if split == "train" and feature_shift:
            features += rng.standard_normal((size, 1, features.shape[-1]), np.float32) * np.float32(feature_shift)
        return _mixed([features, *targets], mixup, rng) if split == "train" and mixup else [features, *targets]

    def loss(weights: Weights, batch: Sequence[Array], seed: Array | None) -> Array:
        features, target, is_rated, is_speech, is_audio, emotions = batch
        outputs = network_outputs(cell, weights, features, dropout, seed)
        shares = (is_rated / (tf.reduce_sum(is_rated, 1, keepdims=True) + _TINY))[..., None]
        means, rated = tf.reduce_sum(outputs * shares, 1), tf.reduce_sum(shares, 1)
        total = (1 - mean_share) * ccc_loss(TENSORFLOW, target, outputs[..., :2], shares)
        total += mean_share * ccc_loss(TENSORFLOW, tf.reduce_sum(target * shares, 1), means[:, :2], rated)
        if seed is None:
            return total
        flagging = tf.nn.sigmoid_cross_entropy_with_logits(is_speech, outputs[..., 2])
        total += _SPEECH_WEIGHT * tf.reduce_mean(flagging * is_audio)
        if class_weight:
            naming = -emotions * tf.nn.log_softmax(tf.reshape(means[:, 3:], emotions.shape))
            total += class_weight * tf.reduce_sum(naming * rated[..., None]) / size
        return total

    return Objective(batch, loss, size * steps * STEP_SECONDS)
