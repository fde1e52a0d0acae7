"""Follows arousal and valence through whole calls, flags speech, and reads calm speech as neutral."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from concealnet.nn.cell import Weights
from concealnet.nn.ops import Array
from concealnet_data.corpora.corpus import Clip, open_corpus
from concealnet_data.corpora.ratings import rated_clips
from concealnet_data.simulation.degrade import open_surroundings

from ..objective import Objective, Setup
from ..tf_ops import TENSORFLOW
from .augmentation import Augmentation
from .call_examples import CallExamples, Targets
from .clip_examples import STEP_SECONDS
from .clip_objective import checked_cell, network_outputs
from .losses import CallLoss
from .scenes import Scenes

CELLS = ("gated_voice",)
_VALIDATION_COPIES = 2


def _clips(location: Path | None, split: str) -> list[Clip]:
    """A folder too small to have a validation split lends its training clips."""
    if not location:
        return []
    corpus = open_corpus(location)
    return [clip for clip in corpus.clips if clip.split == split] or corpus.split("train")


def build(
    setup: Setup,
    segment_seconds: float,
    copies: int = 1,
    augment: Mapping[str, float] | None = None,
    loss: Mapping[str, float] | None = None,
    neutral_share: float = 0.0,
    interruption_share: float = 0.0,
    mixup: float = 0.0,
    dropout: float = 0.0,
    feature_shift: float = 0.0,
) -> Objective:
    """`augment` holds the fields of `Augmentation`, and `loss` those of `CallLoss`. See also `CallExamples`.

    `feature_shift` is the spread of an offset on each feature, constant over an excerpt, as of another microphone.
    """
    call_loss, augmentation = CallLoss(**loss or {}), Augmentation(**augment or {})
    cell, data, size = checked_cell(setup, call_loss.classes), setup.data, setup.stage.batch_size
    steps, surroundings = math.ceil(segment_seconds / STEP_SECONDS), open_surroundings(data.noise, data.rooms, "train")

    def examples_of(split: str, copies: int, mixup: float) -> CallExamples:
        clips = rated_clips(data.corpus, split), _clips(data.neutral, split), _clips(data.music, split)
        scenes = Scenes(cell, *clips, augmentation, surroundings)
        return CallExamples(scenes, steps, copies, neutral_share, interruption_share, mixup)

    examples = {"train": examples_of("train", copies, mixup), "valid": examples_of("valid", _VALIDATION_COPIES, 0)}

    def batch(split: str, rng: np.random.Generator) -> Sequence[Array]:
        drawn = [examples[split].draw(rng) for _ in range(size)]
        features = np.array([examples[split].features(pieces) for pieces in drawn])
        if split == "train":
            features += rng.standard_normal((size, 1, features.shape[-1]), np.float32) * np.float32(feature_shift)
        return [features, *map(np.array, zip(*map(examples[split].targets, drawn), strict=True))]

    def batch_loss(weights: Weights, batch: Sequence[Array], seed: Array | None) -> Array:
        outputs = network_outputs(cell, weights, batch[0], dropout, seed)
        return (replace(call_loss, classes=0) if seed is None else call_loss)(TENSORFLOW, outputs, Targets(*batch[1:]))

    return Objective(batch, batch_loss, size * steps * STEP_SECONDS)
