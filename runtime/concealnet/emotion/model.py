"""Models that track how aroused and how pleasant a voice sounds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import MODEL_RATE, Floats, Samples, check_rate
from ..nn.backends import Engine
from ..nn.model import Model
from ..plc.stream import Stream
from .cells.layers import SPEECH_THRESHOLD, STEP_SAMPLES
from .tracker import Estimator, JoinedStream, Reading, Tracker


class EmotionEstimator:
    """Runs an emotion cell step by step, and holds its state."""

    def __init__(self, engine: Engine, entry: str = "step") -> None:
        self._run = engine.run[entry]
        self._state = engine.initial_state(entry)

    def update(self, audio: Floats) -> tuple[bool, list[Floats]]:
        emotion, speech, *self._state = self._run(audio[None], *self._state)
        return bool(speech[0, 0] > SPEECH_THRESHOLD), [emotion[0]]

    def finish(self) -> list[Floats]:
        return []


@dataclass(frozen=True, eq=False)
class EmotionModel(Model):
    @property
    def step_samples(self) -> int:
        """The audio of one reading, at 16 kHz."""
        return STEP_SAMPLES

    @property
    def delay_seconds(self) -> float:
        """How long after its audio a reading comes."""
        return 0.0

    def estimator(self) -> Estimator:
        return EmotionEstimator(self.engine)

    def stream(self, sample_rate: int = MODEL_RATE) -> Tracker:
        """A new call."""
        return Tracker(self, check_rate(sample_rate))

    def join(self, stream: Stream) -> JoinedStream:
        """Tracks the output of a concealer's new `stream`. Feed the result in place of `stream`."""
        return JoinedStream(stream, self.stream(stream.sample_rate))

    def track(
        self, audio: Samples, sample_rate: int = MODEL_RATE, synthesized: bool | NDArray[np.bool_] = False
    ) -> list[Reading]:
        """Every reading of a whole recording."""
        tracker = self.stream(sample_rate)
        return tracker.process(audio, synthesized) + tracker.flush()


def mean_of_speech(readings: list[Reading]) -> tuple[float, float] | None:
    """(arousal, valence) of a recording, or None if it has no speech."""
    spoken = [(reading.arousal, reading.valence) for reading in readings if reading.speech]
    if not spoken:
        return None
    arousal, valence = np.mean(spoken, axis=0).tolist()
    return arousal, valence
