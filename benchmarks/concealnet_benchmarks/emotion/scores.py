"""Runs emotion models over a rated corpus."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import MODEL_RATE, Samples
from concealnet.emotion.model import EmotionModel, mean_of_speech
from concealnet.emotion.tracker import Reading
from concealnet.loading import load_as
from concealnet_data.audio.reading import read_mono
from concealnet_data.corpora.corpus import MANIFEST_FILE, open_corpus
from concealnet_data.corpora.ratings import RatedClip, as_acted, open_rated_corpus, rated_clips
from concealnet_data.progress import tqdm
from concealnet_data.tables.labels import Doubles, Labels

from ..harness.machine import describe_machine
from .calls import CallScores, rated_calls, score_calls
from .damage import UNCONCEALED, Damage
from .profiles import profile_moves
from .sounds import SoundScores, score_sounds
from .speed import core_share, variants

_RESAMPLINGS = 500


@dataclass(frozen=True)
class Score:
    """The pairs are (arousal, valence). `interval` holds each one's 95% bounds, from resampling the speakers."""

    ccc: tuple[float, ...]
    correlation: tuple[float, ...]
    interval: list[list[float]]
    clips: int
    clips_without_speech: int
    speech_share: float  # of the readings


@dataclass(frozen=True)
class ModelScores:
    runs_on: str  # the backend and precision of `conditions` and `other_corpora`
    calls: CallScores | None  # None for a corpus that is labelled over time, whose `conditions` are of every reading
    sounds: SoundScores
    conditions: dict[str, Score]
    backends: dict[str, Score]  # on clean speech, numpy's float32 first
    core_share: dict[str, float]
    other_corpora: dict[str, Score]  # rated by acted emotion alone, which training never uses


@dataclass(frozen=True)
class Report:
    machine: str
    split: str
    speakers: int
    models: dict[str, ModelScores]
    profile_moves: dict[str, list[float]]


def rated_pairs(clip: RatedClip, readings: list[Reading], step_samples: int) -> Doubles:
    """[readings or 1, target and estimate, 2]. A clip in which no speech was found counts as neutral."""
    if not isinstance(clip.rating, Labels):
        return np.array([[clip.rating, mean_of_speech(readings) or (0, 0)]])
    targets = np.median(clip.rating.blocks(step_samples / MODEL_RATE, len(readings)), axis=1)
    estimates = np.reshape([(one.arousal, one.valence) for one in readings], targets.shape)
    pairs: Doubles = np.stack([targets, estimates], axis=1)[~np.isnan(targets[:, 0])]
    return pairs


class _Tally:
    """Targets and estimates [readings or clips, 2], by speaker."""

    def __init__(self) -> None:
        self._pairs: defaultdict[str, list[Doubles]] = defaultdict(list)
        self._clips = self._without_speech = 0
        self._flags: list[bool] = []

    def add(self, model: EmotionModel, clip: RatedClip, audio: Samples) -> None:
        readings = model.track(audio)
        self._pairs[clip.speaker].append(rated_pairs(clip, readings, model.step_samples))
        self._clips += 1
        self._flags += [reading.speech for reading in readings]
        self._without_speech += mean_of_speech(readings) is None

    def score(self) -> Score:
        speakers = [np.concatenate(pairs) for pairs in self._pairs.values()]
        draws = np.random.default_rng(0).integers(len(speakers), size=(_RESAMPLINGS, len(speakers)))
        resampled = [agreement(np.concatenate([speakers[index] for index in draw])) for draw in draws]
        pairs = np.concatenate(speakers)
        standard = (pairs - pairs.mean(axis=0)) / (pairs.std(axis=0) + 1e-12)
        interval = np.percentile(resampled, [2.5, 97.5], axis=0).T.tolist()
        share = sum(self._flags) / max(len(self._flags), 1)
        return Score(agreement(pairs), agreement(standard), interval, self._clips, self._without_speech, share)


def agreement(pairs: Doubles) -> tuple[float, ...]:
    return tuple(map(ccc, pairs[:, 0].T, pairs[:, 1].T))


def _acted_only(data: Path, rated: Sequence[RatedClip]) -> dict[str, list[RatedClip]]:
    """Every split of each corpus that has no rated clip."""
    found = defaultdict(list)
    if data.is_file() or (data / MANIFEST_FILE).is_file():
        known = {clip.columns.get("corpus") for clip in rated}
        for clip in open_corpus(data).clips:
            if clip.columns.get("corpus") not in known and (acted := as_acted(clip)):
                found[clip.columns["corpus"]].append(acted)
    return found


def run_benchmark(
    data: Path,
    split: str,
    names: Sequence[str],
    damages: Mapping[str, Damage],
    seed: int,
    music: Path | None = None,
    neutral: Path | None = None,
) -> Report:
    models = {name: load_as(EmotionModel, name) for name in names}
    backends = {name: variants(name) for name in names}
    corpus = open_rated_corpus(data)
    clips = rated_clips(corpus, split)
    others = _acted_only(data, [clip for clip in corpus.clips if isinstance(clip, RatedClip)])
    tallies: defaultdict[tuple[str, str, str], _Tally] = defaultdict(_Tally)
    for index, clip in enumerate(tqdm(clips, split, unit="clip", leave=False)):
        clean = read_mono(clip.path)
        for condition, damage in damages.items():
            audio = damage(clean, np.random.default_rng([seed, index]))
            for name, model in models.items():
                tallies[name, "conditions", condition].add(model, clip, audio)
        for name in names:
            for label, variant in backends[name].items():
                tallies[name, "backends", label].add(variant, clip, clean)
    for label, acted in others.items():
        for clip in tqdm(acted, label, unit="clip", leave=False):
            clean = read_mono(clip.path)
            for name, model in models.items():
                tallies[name, "other_corpora", label].add(model, clip, clean)

    def scores(name: str, group: str) -> dict[str, Score]:
        return {key[2]: tally.score() for key, tally in tallies.items() if key[:2] == (name, group)}

    calls, speech = rated_calls(clips, seed), read_mono(clips[0].path)
    of_calls = {name: damage for name, damage in damages.items() if not name.endswith(UNCONCEALED)}
    results = {
        name: ModelScores(
            f"{model.backend} {model.precision}",
            score_calls(model, calls, of_calls, seed) if calls else None,
            score_sounds(model, [call.audio for call in calls] or [speech], music, neutral, split),
            scores(name, "conditions"),
            scores(name, "backends"),
            {label: core_share(variant, speech) for label, variant in backends[name].items()},
            scores(name, "other_corpora"),
        )
        for name, model in models.items()
    }
    return Report(
        describe_machine(), split, len({clip.speaker for clip in clips}), results, profile_moves(clips, of_calls, seed)
    )
