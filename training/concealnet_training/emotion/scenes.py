"""Scenes: one voice, or one other sound, through one random channel, as an emotion cell's features."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.emotion.cells.layers import STEP_SAMPLES, EmotionCell
from concealnet.emotion.cells.voice_features import HOP
from concealnet.plc.predictors import level_of
from concealnet_data.audio.reading import read_mono, resample
from concealnet_data.corpora.corpus import Clip
from concealnet_data.corpora.excerpts import Excerpts
from concealnet_data.corpora.ratings import EMOTION_POINTS, RatedClip
from concealnet_data.simulation.degrade import Audio, Surroundings, add_noise
from concealnet_data.tables.labels import Labels

from .augmentation import Augmentation, coloured_noise, equalized_like
from .clip_examples import STEP_SECONDS, decoded, emotion_shares, features_of, speech_slices
from .tones import log_uniform, random_tones

SCENE_SECONDS = 25
_SOUND_SAMPLES = 8 * MODEL_RATE
_LEVEL = 0.03  # RMS, before the channel's gain
_UNTOUCHED_SHARE = 0.1  # of the voices
_STEADY_SHARE = 0.25  # of the rated scenes; their clips have similar ratings, as a mood lasts in a real call
_SOUND_SHARES = {"music": 0.5, "tones": 0.27, "babble": 0.1, "noise": 0.13}
_MUSIC_SPEED = (0.7, 1.4)
_BABBLE_TALKERS = (6, 14)
_BACKGROUND_SNR_DB = {"music": (8, 30), "babble": (8, 30), "noise": (0, 10)}
_NO_EMOTIONS = np.zeros((1, 2, len(EMOTION_POINTS)))


@dataclass(frozen=True)
class Scene:
    features: Floats  # [frames, features]
    speech: Floats  # [frames]: 1 or 0
    ratings: Floats  # [frames, 2], NaN where there are none
    bounds: NDArray[np.intp]  # [recordings + 1]: where each starts, in frames
    emotions: Floats  # [recordings, 2, emotions]: as heard and as acted, or zeros


class Scenes:
    """Each scene is made when it is first asked for, from a seed of its own, and then kept."""

    def __init__(
        self,
        cell: EmotionCell,
        rated: Sequence[RatedClip],
        neutral: Sequence[Clip],
        music: Sequence[Clip],
        augmentation: Augmentation,
        surroundings: Surroundings,
    ) -> None:
        self.rated_clips, self.neutral_clips = rated, neutral
        self._cell, self._augmentation, self._surroundings = cell, augmentation, surroundings
        self._by_speaker = defaultdict(list)
        for clip in rated:
            self._by_speaker[clip.speaker].append(clip)
        self._talkers, self._music = Excerpts(neutral or rated), Excerpts(music) if music else None
        self.rated, self.neutral, self.not_speech = cache(self._rated), cache(self._neutral), cache(self._not_speech)

    def _rated(self, index: int) -> Scene:
        rng = np.random.default_rng([0, index])
        first = self.rated_clips[int(rng.integers(len(self.rated_clips)))]
        if isinstance(first.rating, Labels):
            start = rng.uniform(0, max(first.seconds - SCENE_SECONDS, 0))
            audio = read_mono(first.path, MODEL_RATE, start, SCENE_SECONDS)
            labels = replace(first.rating, times=first.rating.times - start)
            rating = np.median(labels.blocks(STEP_SECONDS, math.ceil(len(audio) / STEP_SAMPLES)), axis=1)
            return self._voice([audio], [rating], _NO_EMOTIONS, rng)
        clips = [clip for clip in self._by_speaker[first.speaker] if not isinstance(clip.rating, Labels)]
        clips = [clips[place] for place in rng.permutation(len(clips))]
        if rng.random() < _STEADY_SHARE:
            clips.sort(key=lambda clip: float(np.linalg.norm(np.asarray(clip.rating) - np.asarray(first.rating))))
        clips = clips[: np.searchsorted(np.cumsum([clip.seconds for clip in clips]), SCENE_SECONDS) + 1]
        recordings, ratings = [decoded(clip) for clip in clips], [np.array([clip.rating]) for clip in clips]
        return self._voice(recordings, ratings, np.array([emotion_shares(clip) for clip in clips]), rng)

    def _neutral(self, index: int) -> Scene:
        rng, clip = np.random.default_rng([1, index]), self.neutral_clips[index % len(self.neutral_clips)]
        audio = read_mono(clip.path, seconds=SCENE_SECONDS)
        return self._voice([audio], [], _NO_EMOTIONS, rng)

    def _not_speech(self, index: int) -> Scene:
        rng = np.random.default_rng([2, index])
        kind = str(rng.choice(list(_SOUND_SHARES), p=list(_SOUND_SHARES.values())))
        audio = self._sound(kind, _SOUND_SAMPLES, rng)
        audio = audio * np.float32(_LEVEL / level_of(audio))
        audio[: rng.integers(MODEL_RATE // 2)] = 0
        silent = np.zeros(len(audio) // HOP, np.float32)
        audio = replace(self._augmentation, gate=0).channel(audio, silent, self._surroundings, rng)
        unrated = np.full((len(silent), 2), np.nan)
        return Scene(features_of(self._cell, audio), silent, unrated, np.array([0, len(silent)]), _NO_EMOTIONS)

    def _voice(
        self, recordings: Sequence[Floats], ratings: Sequence[Floats], emotions: Floats, rng: np.random.Generator
    ) -> Scene:
        """Each of `ratings` is [times, 2], spread evenly over its recording. Neutral speech has none."""
        untouched = rng.random() < _UNTOUCHED_SHARE
        audio = np.concatenate(recordings, dtype=np.float32)
        audio = audio if untouched else self._augmentation.voice(audio, rng)
        audio = np.pad(audio, (0, -len(audio) % HOP))
        ends = np.cumsum([0, *map(len, recordings)])
        bounds = np.rint(ends / max(ends[-1], 1) * (len(audio) // HOP)).astype(np.intp)
        speech = np.concatenate([speech_slices(part) for part in np.split(audio, bounds[1:-1] * HOP) if len(part)])
        targets = np.full((len(speech), 2), np.nan)
        for rating, start, stop in zip(ratings, bounds, bounds[1:], strict=False):
            targets[start:stop] = rating[np.linspace(0, len(rating), stop - start, endpoint=False).astype(int)]
        if not untouched:
            audio = self._recorded(audio, speech, self.neutral_clips if ratings else self.rated_clips, rng)
        return Scene(features_of(self._cell, audio), speech, targets, bounds, emotions)

    def _recorded(self, audio: Audio, speech: Floats, others: Sequence[Clip], rng: np.random.Generator) -> Audio:
        """`others` is the other corpus. Trading spectra with it keeps a model from telling the two apart by timbre."""
        if others and rng.random() < self._augmentation.equalize:
            audio = equalized_like(audio, read_mono(others[int(rng.integers(len(others)))].path, seconds=SCENE_SECONDS))
        if rng.random() < self._augmentation.background:
            kind = str(rng.choice(list(_BACKGROUND_SNR_DB)))
            background = np.resize(self._sound(kind, _SOUND_SAMPLES, rng), len(audio))
            audio = add_noise(audio, background, rng.uniform(*_BACKGROUND_SNR_DB[kind]))
        return self._augmentation.channel(audio, speech, self._surroundings, rng)

    def _sound(self, kind: str, samples: int, rng: np.random.Generator) -> Audio:
        """Without recordings of music or noise, tones and coloured noise stand in."""
        if kind == "music" and self._music:
            speed = log_uniform(*_MUSIC_SPEED, rng)
            layers = [self._music.draw(round(samples * speed), rng) for _ in range(1 + (rng.random() < 0.25))]
            return np.resize(resample(np.sum(layers, axis=0), round(MODEL_RATE * speed, -2), MODEL_RATE), samples)
        if kind == "babble":
            talkers = [self._talkers.draw(samples, rng) for _ in range(rng.integers(*_BABBLE_TALKERS))]
            return self._surroundings.in_room(np.sum([one / level_of(one) for one in talkers], axis=0), rng)
        if kind == "noise":
            recorded = self._surroundings.noise if rng.random() < 2 / 3 else None
            return recorded.draw(samples, rng) if recorded else coloured_noise(samples, rng)
        return random_tones(samples, rng)
