"""How well readings follow a call: one speaker's rated clips, back to back in one stream."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.emotion.model import EmotionModel
from concealnet.emotion.tracker import Reading
from concealnet_data.audio.reading import read_mono
from concealnet_data.corpora.ratings import RatedClip
from concealnet_data.tables.labels import Doubles, Labels

from .damage import CLEAN, Damage

_LEAST_CHANGES = 5
_SHOWN_SHARE = 2 / 3  # Half would not do: a constant reading lies halfway on average.


@dataclass(frozen=True)
class RatedCall:
    audio: Floats
    ends: Doubles  # of each clip, in seconds
    ratings: Doubles  # [clips, 2]

    def by_clip(self, readings: Sequence[Reading], step_seconds: float) -> list[Doubles]:
        """Each clip's speech readings [readings, 2]. A reading belongs to the clip that holds its middle."""
        spoken = np.reshape([(one.time, one.arousal, one.valence) for one in readings if one.speech], (-1, 3))
        return np.split(spoken[:, 1:], np.searchsorted(spoken[:, 0] - step_seconds / 2, self.ends[:-1]))


@dataclass(frozen=True)
class CallScores:
    """`ccc` is (arousal, valence) over every speech reading, for each condition."""

    ccc: dict[str, tuple[float, ...]]
    response_seconds: float | None


def rated_calls(clips: Sequence[RatedClip], seed: int) -> list[RatedCall]:
    """Recordings that are labelled over time are calls already, and are left out."""
    by_speaker = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(clips)).tolist():
        if not isinstance(clips[index].rating, Labels):
            by_speaker[clips[index].speaker].append(clips[index])
    calls = []
    for own in by_speaker.values():
        pieces = [read_mono(clip.path) for clip in own]
        ends = np.cumsum([len(piece) for piece in pieces]) / MODEL_RATE
        calls.append(RatedCall(np.concatenate(pieces), ends, np.array([clip.rating for clip in own])))
    return calls


def response_steps(calls: Sequence[RatedCall], readings: Sequence[Sequence[Doubles]]) -> int | None:
    """Speech readings into a clip until they show, on average, most of the change from the last clip's rating."""
    covered: defaultdict[int, list[tuple[float, float]]] = defaultdict(list)
    for call, by_clip in zip(calls, readings, strict=True):
        for before, change, estimates in zip(call.ratings, np.diff(call.ratings, axis=0), by_clip[1:], strict=False):
            for step, estimate in enumerate(estimates, 1):
                covered[step].append(((estimate - before) @ change, change @ change))
    totals = {step: np.sum(pairs, axis=0) for step, pairs in covered.items() if len(pairs) >= _LEAST_CHANGES}
    return min((step for step, (done, whole) in totals.items() if done > _SHOWN_SHARE * whole), default=None)


def score_calls(
    model: EmotionModel, calls: Sequence[RatedCall], damages: Mapping[str, Damage], seed: int
) -> CallScores:
    step_seconds, scores, response = model.step_samples / MODEL_RATE, {}, None
    for condition, damage in damages.items():
        readings = [
            call.by_clip(model.track(damage(call.audio, np.random.default_rng([seed, index]))), step_seconds)
            for index, call in enumerate(calls)
        ]
        estimates = [one for by_clip in readings for one in by_clip]
        targets = np.repeat(np.concatenate([call.ratings for call in calls]), list(map(len, estimates)), axis=0)
        scores[condition] = tuple(map(ccc, targets.T, np.concatenate(estimates).T)) if len(targets) else (0.0, 0.0)
        if condition == CLEAN:
            response = response_steps(calls, readings)
    return CallScores(scores, response and response * step_seconds)
