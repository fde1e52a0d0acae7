"""Keeps a profile's features comparable with those that it was fitted on, and notices when they cannot be."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import Floats

_CHANNEL_BLOCKS = 75  # a time constant of 30 s
_MOOD_VARIANCE = 0.05  # of the running mean, against that of single blocks
_MAX_PAUSE_SCORE = 2.0  # so that a mute or a bang counts for no more than any other pause
_GUARD_BLOCKS, _GUARD_PRIOR_BLOCKS = 8, 0.5
_MAX_SCORE = 8.0  # so that one wild feature is not enough to be far
# In standard deviations, as the RMS over the features. Another speaker lies near 0.6, and another bandwidth near 3.
_FAR = 2.5
_HYSTERESIS = 0.8  # Audio that was far stays so down to this share of the limit.
_CHANNEL_CHANGE = 1.3  # what is left after compensation, in the same measure
_CHANNEL_TOLERANCE = 0.3  # a real channel differs from the nearest simulated one by about this share of their offsets


@dataclass(frozen=True, eq=False)
class ChannelModel:
    """How level, line, microphone, room and noise move one speaker's features."""

    speech_mean: Floats  # [features], as are the next three
    speech_spread: Floats
    pause_mean: Floats
    pause_spread: Floats
    offsets: Floats  # [channels, features]: what each simulated channel adds to speech
    basis: Floats  # [features, features]: whitens the speech, and makes the components of an offset independent
    prior: Floats  # [features]: the share of an offset's power that each component is expected to have

    @classmethod
    def of(cls, stored: Mapping[str, Any], features: int) -> "ChannelModel":
        model = cls(**{name: np.asarray_chkfinite(values, float) for name, values in stored.items()})
        shapes = [getattr(model, field.name).shape for field in fields(cls)]
        if shapes != [(features,)] * 4 + [(len(model.offsets), features)] + [(features, features), (features,)]:
            raise ValueError(f"channel does not fit {features} features")
        return model

    def guard(self) -> "RangeGuard":
        """It accepts the fitted speech, and that speech through anything like a simulated channel."""
        variance = self.speech_spread**2 + _CHANNEL_TOLERANCE**2 * np.square(self.offsets).mean(axis=0)
        return RangeGuard(np.vstack([self.speech_mean, self.speech_mean + self.offsets]), np.sqrt(variance))


class _RunningMean:
    """Forgets over `blocks` updates. `prior` is the weight of a zero that never fades."""

    def __init__(self, blocks: int, prior: float = 0.0) -> None:
        self._keep, self._prior = 1 - 1 / blocks, prior
        self._sum: Floats | float = 0.0
        self.count = 0.0

    def update(self, values: Floats) -> Floats:
        self._sum, self.count = self._sum * self._keep + values, self.count * self._keep + 1
        return np.asarray(self._sum / (self.count + self._prior))


class RangeGuard:
    """Whether the recent speech is far from all of `centres` [centres, features], where a regression means nothing."""

    def __init__(self, centres: Floats, spread: Floats, limit: float = _FAR) -> None:
        self._centres, self._spread, self._limit = centres, spread, limit
        self._recent = _RunningMean(_GUARD_BLOCKS, _GUARD_PRIOR_BLOCKS)
        self.is_far = False

    def update(self, features: Floats) -> bool:
        distance = _distance(self._recent.update(self._scores(features)))
        self.is_far = distance > self._limit * (_HYSTERESIS if self.is_far else 1)
        return self.is_far

    def rejects(self, features: Floats) -> bool:
        """The same question of a whole recording, [blocks, features]."""
        return bool(len(features)) and _distance(self._scores(np.median(features, axis=0))) > self._limit

    def _scores(self, features: Floats) -> Floats:
        return np.asarray(((features - self._centres) / self._spread).clip(-_MAX_SCORE, _MAX_SCORE))


def _distance(scores: Floats) -> float:
    """[centres, features] -> the RMS from the nearest centre."""
    return float(np.sqrt(np.square(scores).mean(axis=1).min()))


class ChannelCompensator:
    """Subtracts the part of the features' running mean that a channel explains, and leaves the part that is mood.

    A pause holds nothing but the channel, so the pauses' whole running mean is replaced by the fitted one.
    """

    def __init__(self, channel: ChannelModel) -> None:
        self._channel, self._inverse_basis = channel, np.linalg.pinv(channel.basis)
        self.restart()

    def update(self, features: Floats, speech: bool) -> Floats:
        channel = self._channel
        if not speech:
            limit = _MAX_PAUSE_SCORE * channel.pause_spread
            return np.asarray(channel.pause_mean + (features - self._pauses.update(features)).clip(-limit, limit))
        components = self._speech.update(features - channel.speech_mean) @ channel.basis
        # A Wiener filter for the offset. Its power is what mood and chance do not explain: none, on the fitted channel.
        by_chance = _MOOD_VARIANCE + 1 / self._speech.count
        power = max(float(components @ components) - by_chance * len(components), 0) * channel.prior
        compensated = features - (components * power / (power + by_chance)) @ self._inverse_basis
        if self._residual.update(compensated):
            self.restart()
        return np.asarray(compensated)

    def run(self, features: Floats, speech: NDArray[np.bool_]) -> Floats:
        """[blocks, features], with a flag for each block."""
        return np.reshape(list(map(self.update, features, speech)), features.shape)

    def restart(self) -> None:
        self._speech, self._pauses = _RunningMean(_CHANNEL_BLOCKS), _RunningMean(_CHANNEL_BLOCKS)
        self._residual = RangeGuard(self._channel.speech_mean[None], self._channel.speech_spread, _CHANNEL_CHANGE)
