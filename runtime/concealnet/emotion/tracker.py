"""One call's arousal and valence, from audio in pieces of any length."""

from collections import deque
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import MODEL_RATE, Floats, Samples, check_samples, store_as_float
from ..dsp.resampling import resampler
from ..errors import InputError
from ..plc.stream import Stream

SILENCE_RMS = 1e-4  # -80 dB of full scale; nothing quieter is speech


@dataclass(frozen=True)
class Reading:
    """How the voice sounded in the step of audio that ends `time` seconds into the stream.

    Arousal and valence lie from -1 to 1, and mean little where `speech` is False. `synthesized` is the share of the
    step's audio that was lost and concealed.
    """

    time: float
    arousal: float
    valence: float
    speech: bool
    synthesized: float


class Estimator(Protocol):
    """A model's state in one call. It gives one (arousal, valence) for each step, possibly some steps late."""

    def update(self, audio: Floats) -> tuple[bool, list[Floats]]:
        """Takes one step at the model's rate. Returns whether it is speech, and the estimates that are now due."""

    def finish(self) -> list[Floats]:
        """The estimates that the delay still holds back."""


class EstimatorSource(Protocol):
    @property
    def step_samples(self) -> int: ...
    @property
    def delay_seconds(self) -> float: ...
    def estimator(self) -> Estimator: ...


class Tracker:
    """Made by an emotion model's `stream`. One thread at a time may use it."""

    def __init__(self, model: EstimatorSource, sample_rate: int) -> None:
        self._model = model
        self._sample_rate = sample_rate
        self._resampler = resampler(sample_rate, MODEL_RATE) if sample_rate != MODEL_RATE else None
        # The resampler's whole window is kept in the past, so a reading need not wait for the next step's samples.
        self._kept = 2 * self._resampler.margin if self._resampler else 0
        self._step = model.step_samples * sample_rate // MODEL_RATE
        self.reset()

    @property
    def sample_rate(self) -> int:
        return self._sample_rate

    @property
    def delay_seconds(self) -> float:
        """How long after its `time` a reading comes."""
        return self._model.delay_seconds

    def reset(self) -> None:
        """Makes this equal to a new tracker."""
        self._estimator = self._model.estimator()
        self._buffer = np.zeros(self._kept + self._step, np.float32)
        self._filled = self._synthesized = self._steps = 0
        self._waiting: deque[tuple[float, bool, float]] = deque()

    def process(self, audio: Samples, synthesized: bool | NDArray[np.bool_] = False) -> list[Reading]:
        """Takes 1-D int16, or floats within about +-1, and returns the readings that they complete.

        `synthesized` marks audio that a concealer made up: all of it, or with one bool a sample.
        """
        check_samples(audio)
        flags = np.asarray(synthesized)
        if flags.dtype != np.bool_:
            raise TypeError(f"synthesized must hold bools, not {flags.dtype}")
        if flags.ndim and flags.shape != audio.shape:
            raise InputError(
                f"synthesized must have one flag for each of {len(audio)} samples, not shape {flags.shape}"
            )
        readings, done = [], 0
        while done < len(audio):
            count, start = min(self._step - self._filled, len(audio) - done), self._kept + self._filled
            store_as_float(audio[done : done + count], self._buffer[start : start + count])
            synthesized_samples = np.count_nonzero(flags[done : done + count]) if flags.ndim else count * bool(flags)
            self._synthesized += int(synthesized_samples)
            self._filled += count
            done += count
            if self._filled == self._step:
                readings += self._finish_step()
        return readings

    def flush(self) -> list[Reading]:
        """Returns the readings that `delay_seconds` holds back, and resets. An incomplete step gets no reading."""
        readings = self._readings(self._estimator.finish())
        self.reset()
        return readings

    def _finish_step(self) -> list[Reading]:
        audio = self._resampler.convert(self._buffer) if self._resampler else self._buffer
        speech, estimates = self._estimator.update(audio)
        self._steps += 1
        time = self._steps * self._step / self._sample_rate
        variance = float(audio.dot(audio)) / len(audio) - float(audio.sum() / len(audio)) ** 2
        self._waiting.append((time, speech and variance > SILENCE_RMS**2, self._synthesized / self._step))
        self._buffer[: self._kept] = self._buffer[self._step :]
        self._filled = self._synthesized = 0
        return self._readings(estimates)

    def _readings(self, estimates: list[Floats]) -> list[Reading]:
        readings = []
        for estimate in estimates:
            time, speech, synthesized = self._waiting.popleft()
            arousal, valence = (min(max(value, -1.0), 1.0) for value in estimate.tolist())
            readings.append(Reading(time, arousal, valence, speech, synthesized))
        return readings


class JoinedStream:
    """A concealer's stream that feeds a tracker. Each call returns the audio, and the readings that are due."""

    def __init__(self, stream: Stream, tracker: Tracker) -> None:
        self.stream = stream
        self._tracker = tracker
        self._start()

    def process(self, audio: Samples, out: Samples | None = None) -> tuple[Samples, list[Reading]]:
        return self._tracked(self.stream.process(audio, out))

    def conceal(
        self, n: int, out: Samples | None = None, next_packet: Samples | None = None
    ) -> tuple[Samples, list[Reading]]:
        return self._tracked(self.stream.conceal(n, out, next_packet), concealed=n)

    def push(self, pcm: Samples, timestamp: int | np.integer[Any]) -> tuple[Samples, list[Reading]]:
        before = self.stream.stats.concealed_samples
        output = self.stream.push(pcm, timestamp)
        return self._tracked(output, self.stream.stats.concealed_samples - before)

    def flush(self) -> tuple[Samples, list[Reading]]:
        tail, readings = self._tracked(self.stream.flush())
        self._start()
        return tail, readings + self._tracker.flush()

    def reset(self) -> None:
        self.stream.reset()
        self._tracker.reset()
        self._start()

    def _start(self) -> None:
        self._unplayed = np.zeros(0, bool)  # the loss flags of the audio that look-ahead holds back

    def _tracked(self, output: Samples, concealed: int = 0) -> tuple[Samples, list[Reading]]:
        """The call that gave `output` began with `concealed` lost samples."""
        flags = np.concatenate([self._unplayed, np.arange(len(output)) < concealed])
        played = max(len(flags) - self.stream.delay_samples, 0)
        self._unplayed = flags[played:]
        return output, self._tracker.process(output[len(output) - played :], flags[:played])
