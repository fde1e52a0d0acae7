"""An emotion model fitted to one speaker."""

import logging
from collections import deque
from dataclasses import dataclass

import numpy as np

from ..descriptors.extractor import BLOCK_SAMPLES, NAMES, VOICED, WIDEBAND_HZ, DescriptorExtractor
from ..dsp.pcm import MODEL_RATE, Floats
from ..errors import InputError, ModelError
from ..nn.backends import Engine
from .adaptation import ChannelCompensator, ChannelModel, RangeGuard
from .cells.layers import DIMENSIONS, STEP_SAMPLES
from .model import EmotionEstimator, EmotionModel
from .tracker import Estimator

BLOCK_SECONDS = BLOCK_SAMPLES / MODEL_RATE
_SPEECH_VOICED_SHARE = 0.2


class BlockFeatures:
    """A stream's descriptors, block by block. With an `estimator`, its latest reading of speech is appended."""

    def __init__(self, bandwidth_hz: int, estimator: EmotionEstimator | None) -> None:
        self.names = (*NAMES, *(f"model_{name}" for name in DIMENSIONS if estimator))
        self._extractor = DescriptorExtractor(bandwidth_hz)
        self._estimator = estimator
        self._latest_reading: Floats = np.zeros(len(self.names) - len(NAMES))

    def update(self, block: Floats) -> tuple[bool, Floats]:
        """[6400] -> whether it is speech, and [names]."""
        descriptors = self._extractor.means(block)
        speech = bool(descriptors[VOICED] >= _SPEECH_VOICED_SHARE)
        if self._estimator:
            steps = [self._estimator.update(step) for step in block.reshape(-1, STEP_SAMPLES)]
            spoken = [estimates[0] for is_speech, estimates in steps if is_speech]
            speech, self._latest_reading = bool(spoken), np.mean(spoken, axis=0) if spoken else self._latest_reading
        return speech, np.concatenate([descriptors, self._latest_reading], dtype=np.float32)


class _Regression:
    """Steps the graph, and holds its estimates back by its delay."""

    def __init__(self, engine: Engine, delay_steps: int) -> None:
        self._run, self._state = engine.run["step"], engine.initial_state("step")
        self._delay, self._steps = delay_steps, 0
        self._recent: deque[Floats] = deque(maxlen=delay_steps)

    def update(self, features: Floats) -> list[Floats]:
        emotion, *self._state = self._run(features[None].astype(np.float32), *self._state)
        self._recent.append(features)
        self._steps += 1
        return [emotion[0]] if self._steps > self._delay else []

    def finish(self) -> list[Floats]:
        """Flushes the delayed estimates, by padding the stream with the mean of its last features."""
        padding = [np.mean(self._recent, axis=0)] * self._delay if self._recent else []
        return [estimate for features in padding for estimate in self.update(features)]


@dataclass
class _LiveEstimator:
    features: BlockFeatures
    guard: RangeGuard
    compensator: ChannelCompensator | None
    regression: _Regression
    fitted_mean: Floats
    warned: bool = False

    def update(self, audio: Floats) -> tuple[bool, list[Floats]]:
        """Audio out of range counts as no speech, and the regression is given the fitted mean in its place."""
        speech, features = self.features.update(audio)
        if speech:
            self.guard.update(features)
        if self.guard.is_far:
            self._warn_once()
            if self.compensator:
                self.compensator.restart()
            return False, self.regression.update(self.fitted_mean)
        if self.compensator:
            features = self.compensator.update(features, speech)
        return speech, self.regression.update(features)

    def _warn_once(self) -> None:
        if not self.warned:
            self.warned = True
            logging.getLogger(__name__).warning(
                "The audio is far from what this profile was fitted on, so its readings are not marked as speech "
                "while that lasts. If it is the same speaker, fit the profile again."
            )

    def finish(self) -> list[Floats]:
        return self.regression.finish()


@dataclass(frozen=True, eq=False)
class Profile(EmotionModel):
    @property
    def step_samples(self) -> int:
        return BLOCK_SAMPLES

    @property
    def delay_seconds(self) -> float:
        return int(self.manifest["config"]["delay_steps"]) * BLOCK_SAMPLES / MODEL_RATE

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self.manifest["config"]["features"])

    @property
    def imported(self) -> bool:
        """Whether it was fitted on features from another program, which it cannot compute from audio."""
        return bool(self.manifest["config"]["imported"])

    def estimator(self) -> Estimator:
        if self.imported:
            raise ModelError(
                "this profile was fitted on imported features, so it cannot listen to audio; "
                "give `concealnet profile apply` a file of the same features"
            )
        emotion = EmotionEstimator(self.engine, "listen") if "listen" in self.engine.run else None
        features = BlockFeatures(self.manifest["config"].get("bandwidth_hz", WIDEBAND_HZ), emotion)
        if features.names != self.feature_names:
            raise ModelError("this profile was fitted on features that this release does not compute; fit it again")
        fitted_mean = self._fitted("feature_means")
        return _LiveEstimator(features, self._guard(), self._compensator(), self._regression(), fitted_mean)

    def estimate(self, features: Floats) -> Floats:
        """[blocks of 0.4 s, feature_names] -> [blocks, 2]: arousal and valence."""
        features = np.asarray(features, np.float32)
        if features.ndim != 2 or features.shape[1] != len(self.feature_names) or not np.isfinite(features).all():
            raise InputError(f"features must be finite, and of shape [blocks, {len(self.feature_names)}]")
        if self._guard().rejects(features):
            raise InputError("the features lie far from those that the profile was fitted on; were they made alike?")
        if compensator := self._compensator():
            features = compensator.run(features, features[:, VOICED] >= _SPEECH_VOICED_SHARE)
        regression = self._regression()
        estimates = [estimate for row in features for estimate in regression.update(row)] + regression.finish()
        return np.array(estimates).clip(-1, 1).reshape(-1, len(DIMENSIONS))

    @property
    def _channel(self) -> ChannelModel | None:
        stored = self.manifest["config"].get("channel")
        return ChannelModel.of(stored, len(self.feature_names)) if stored else None

    def _compensator(self) -> ChannelCompensator | None:
        return ChannelCompensator(channel) if (channel := self._channel) else None

    def _fitted(self, statistic: str) -> Floats:
        return np.array(self.manifest["training"][statistic])

    def _guard(self) -> RangeGuard:
        if channel := self._channel:
            return channel.guard()
        return RangeGuard(self._fitted("feature_means")[None], self._fitted("feature_spreads"))

    def _regression(self) -> _Regression:
        return _Regression(self.engine, self.manifest["config"]["delay_steps"])
