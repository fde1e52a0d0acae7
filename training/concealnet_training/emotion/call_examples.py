"""Excerpts of made-up calls, spliced from scenes: the emotion, the speaker and the level change, and sounds cut in."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import Floats
from concealnet.emotion.cells.layers import STEP_FRAMES
from concealnet.nn.ops import Array

from .clip_examples import SPEECH_SHARE
from .scenes import SCENE_SECONDS, Scene, Scenes

Frames = NDArray[np.intp]

_SOUNDS_A_COPY = 250
_SPEAKER_CHANGE_CHANCES = (0.0, 0.0, 0.35)  # after each utterance; an excerpt has one of these
_LEVEL_CHANGE_CHANCE, _LEVEL_CHANGE = 0.06, 2.8  # at most 12 dB, as a logarithm of energy
_TRIMMED_SHARE = 0.2  # of the utterances lose their pauses
_FROM_ONSET_SHARE = 0.3  # of the sounds
_LONGEST_UTTERANCE, _CUT_UTTERANCE, _SOUND_LENGTH = 400, (160, 400), (60, 600)  # frames


class Targets(NamedTuple):
    """For each step of an excerpt, or of a batch of them."""

    ratings: Array  # [steps, 2]
    emotions: Array  # [steps, 12]: as heard and as acted, or zeros
    utterance: Array  # [steps, 1], as are the rest: its number within the excerpt
    is_speech: Array
    is_rated: Array
    is_neutral: Array


class SceneCounts(NamedTuple):
    rated: int
    neutral: int
    not_speech: int


@dataclass(frozen=True)
class Span:
    """Some frames of one of a scene's recordings."""

    scene: Scene
    recording: int
    frames: Frames


@dataclass(frozen=True)
class Piece:
    """An utterance or a sound, with a `share` of another of the same length mixed in, targets and all (mixup)."""

    main: Span
    other: Span
    share: float = 0.0
    gain: float = 0.0
    is_neutral: bool = False


def _utterances(scene: Scene, rng: np.random.Generator) -> Iterator[Span]:
    for recording in cycle(rng.permutation(len(scene.bounds) - 1).tolist()):
        frames = np.arange(*scene.bounds[recording : recording + 2])
        if len(frames) > _LONGEST_UTTERANCE:
            length = rng.integers(*_CUT_UTTERANCE)
            frames = frames[rng.integers(len(frames) - length) :][:length]
        if rng.random() < _TRIMMED_SHARE and len(spoken := np.flatnonzero(scene.speech[frames])):
            frames = frames[spoken[0] : spoken[-1] + 1]
        yield Span(scene, recording, frames)


def _stretched(span: Span, length: int) -> Span:
    return Span(span.scene, span.recording, span.frames[np.arange(length) * len(span.frames) // length])


@dataclass(frozen=True)
class CallExamples:
    """`copies` is about how many scenes hold each recording. A mixup ratio is drawn from Beta(mixup, mixup)."""

    scenes: Scenes
    steps: int
    copies: int
    neutral_share: float  # of the speakers
    interruption_share: float  # of the pieces
    mixup: float

    @cached_property
    def scene_counts(self) -> SceneCounts:
        seconds = sum(clip.seconds for clip in self.scenes.rated_clips)
        rated, neutral = math.ceil(seconds / SCENE_SECONDS), len(self.scenes.neutral_clips)
        sounds = min(_SOUNDS_A_COPY, rated)
        return SceneCounts(rated * self.copies, neutral * math.ceil(self.copies / 2), sounds * self.copies)

    def draw(self, rng: np.random.Generator) -> list[Piece]:
        """Pieces that fill the excerpt, or a little more."""
        pieces: list[Piece] = []
        speaker, change = self._speaker(rng), rng.choice(_SPEAKER_CHANGE_CHANCES)
        while sum(len(piece.main.frames) for piece in pieces) < self.steps * STEP_FRAMES:
            if rng.random() < change:
                speaker = self._speaker(rng)
            pieces.append(self._sound(rng) if rng.random() < self.interruption_share else next(speaker))
        return pieces

    def features(self, pieces: Sequence[Piece]) -> Floats:
        """[frames, features]"""
        parts = []
        for piece in pieces:
            main, other = (span.scene.features[span.frames].astype(np.float32) for span in (piece.main, piece.other))
            parts.append(main + (other - main) * np.float32(piece.share))
            parts[-1][:, -1] += piece.gain
        return np.concatenate(parts)[: self.steps * STEP_FRAMES]

    def targets(self, pieces: Sequence[Piece]) -> Targets:
        """A step belongs to the piece that holds its middle."""
        lengths, frames = [len(piece.main.frames) for piece in pieces], self.steps * STEP_FRAMES
        middles = slice(STEP_FRAMES // 2, frames, STEP_FRAMES)
        number = np.repeat(np.arange(len(pieces)), lengths)[middles]
        speech = np.concatenate([piece.main.scene.speech[piece.main.frames] for piece in pieces])[:frames]
        is_speech = speech.reshape(-1, STEP_FRAMES).mean(axis=1) > SPEECH_SHARE
        ratings, emotions = [], []
        for piece in pieces:
            mix = ((piece.main, 1 - piece.share), (piece.other, piece.share))
            ratings.append(sum(span.scene.ratings[span.frames] * share for span, share in mix))
            emotions.append(sum(span.scene.emotions[span.recording] * share for span, share in mix))
        rating = np.concatenate(ratings)[middles]
        is_neutral = is_speech & np.array([piece.is_neutral for piece in pieces])[number]
        columns = (
            np.nan_to_num(rating),
            np.array(emotions)[number],
            number,
            is_speech,
            is_speech & ~np.isnan(rating[:, 0]),
            is_neutral,
        )
        return Targets(*(column.reshape(self.steps, -1).astype(np.float32) for column in columns))

    def _speaker(self, rng: np.random.Generator) -> Iterator[Piece]:
        counts = self.scene_counts
        is_neutral = bool(counts.neutral) and rng.random() < self.neutral_share
        scenes, count = (self.scenes.neutral, counts.neutral) if is_neutral else (self.scenes.rated, counts.rated)
        mains, others = (_utterances(scenes(int(index)), rng) for index in rng.integers(count, size=2))
        share, gain = rng.beta(self.mixup, self.mixup) if self.mixup else 0.0, 0.0
        for main, other in zip(mains, others, strict=True):
            if rng.random() < _LEVEL_CHANGE_CHANCE:
                gain = rng.uniform(-_LEVEL_CHANGE, _LEVEL_CHANGE)
            yield Piece(main, _stretched(other, len(main.frames)), min(share, 1 - share), gain, is_neutral)

    def _sound(self, rng: np.random.Generator) -> Piece:
        scene = self.scenes.not_speech(int(rng.integers(self.scene_counts.not_speech)))
        length = int(rng.integers(*_SOUND_LENGTH))
        start = 0 if rng.random() < _FROM_ONSET_SHARE else int(rng.integers(len(scene.speech) - length))
        span = Span(scene, 0, np.arange(start, start + length))
        return Piece(span, span)
