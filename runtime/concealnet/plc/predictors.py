"""Drives a cell's graphs at the model's rate, on audio divided by its own level."""

from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np

from ..dsp.pcm import Floats
from ..nn.backends import Engine
from ..nn.cell import FRAME_SAMPLES
from ..nn.ops import NUMPY, Array
from .arithmetic.levels import levelled, rms_level, updated_power
from .settings import SILENT_LEVEL

# Endless predictions, each [1, samples] at the audio's own level. Each is whole frames, or part of one.
Frames = Iterator[Floats]

_ALL_LOST = np.zeros((1, FRAME_SAMPLES), np.float32)
_DIRECTION_FLAGS = {False: np.zeros((1, 1), np.float32), True: np.ones((1, 1), np.float32)}


def level_of(samples: Floats) -> float:
    return float(rms_level(NUMPY, samples))


def frames_after(engine: Engine, history: Floats, level_update: float, backward: bool = False) -> Frames:
    """What follows `history` [1, samples], which is time-reversed audio if `backward`."""
    if "onset" in engine.run:
        return _frames_from_onset(engine, history, backward)
    predictor = StreamingPredictor(engine, level_update, "backward_step" if backward else "step")
    predictor.update(history[0, history.shape[1] % FRAME_SAMPLES :])
    return predictor.frames()


def _frames_from_onset(engine: Engine, history: Floats, backward: bool) -> Frames:
    history, gain = levelled(NUMPY, history)
    run = engine.run
    audio, hidden, progress, plan = run["onset"](history, _DIRECTION_FLAGS[backward])
    yield audio * gain
    while True:
        audio, hidden, progress = run["stride"](hidden, progress, plan)
        yield audio * gain


class StreamingPredictor:
    """Steps a cell on every frame, received or lost, as the paper does. Its first state tensor is the prediction."""

    def __init__(self, engine: Engine, level_update: float, entry: str = "step") -> None:
        self._run = engine.run[entry]
        self._level_update = level_update
        self._state: Sequence[Array] = engine.initial_state(entry)
        self._power = 0.0
        self._frame = np.zeros(FRAME_SAMPLES, np.float32)
        self._mask = np.ones((1, FRAME_SAMPLES), np.float32)
        self._filled = 0
        self._lost = 0
        self._states_in_gap: list[tuple[Sequence[Array], float]] = []

    def update(self, received: Floats) -> None:
        if len(received) == FRAME_SAMPLES and not self._filled:
            self._frame[:] = received
            self._state, self._power = self._step(self._frame, self._mask, FRAME_SAMPLES)
            return
        done = 0
        while done < len(received):
            count = min(FRAME_SAMPLES - self._filled, len(received) - done)
            self._frame[self._filled : self._filled + count] = received[done : done + count]
            self._filled += count
            done += count
            if self._filled == FRAME_SAMPLES:
                self._state, self._power = self._step(self._frame, self._mask, FRAME_SAMPLES - self._lost)
                self._start_frame()

    def frames(self) -> Frames:
        """Predicts on from here. How much of that was really lost is settled by `skip`."""
        state, power, filled = self._state, self._power, self._filled
        self._states_in_gap = []
        if filled:
            self._states_in_gap.append((state, power))
            yield state[0][:, filled:] * sqrt(power)
            frame, mask = self._frame.copy(), self._mask.copy()
            frame[filled:] = mask[0, filled:] = 0
            state, power = self._step(frame, mask, filled - self._lost)
        while True:
            self._states_in_gap.append((state, power))
            yield state[0] * sqrt(power)
            state = self._run(_ALL_LOST, _ALL_LOST, *state)[1:]

    def skip(self, lost_samples: int) -> None:
        """Moves to the end of the gap that `frames` was called for."""
        steps, filled = divmod(self._filled + lost_samples, FRAME_SAMPLES)
        if steps:
            # Once a gap has faded out, its frames are no longer predicted.
            self._state, self._power = self._states_in_gap[min(steps, len(self._states_in_gap) - 1)]
            self._start_frame()
        if filled:
            self._frame[self._filled : filled] = self._mask[0, self._filled : filled] = 0
            self._lost += filled - self._filled
            self._filled = filled

    def _start_frame(self) -> None:
        if self._lost:
            self._mask[:] = 1
        self._filled = self._lost = 0

    def _step(self, frame: Floats, mask: Floats, received_samples: int) -> tuple[Sequence[Array], float]:
        power = updated_power(self._power, float(frame.dot(frame)), received_samples, self._level_update)
        scaled = frame[None] * (1 / (sqrt(power) + SILENT_LEVEL))
        return self._run(scaled, mask, *self._state)[1:], power
