"""Drives a cell's graphs at the model's rate, on audio divided by its own level."""

from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np

from ..dsp.pcm import Floats
from ..nn.backends import Engine, Run
from ..nn.cell import FRAME_SAMPLES
from ..nn.ops import Array, Ops
from .settings import SILENT_LEVEL

# Endless predictions, each with the level that scales it back. Each is at most a frame, or else whole frames.
# The level is a 0-D array, which numpy multiplies by much sooner than a float.
Frames = Iterator[tuple[Floats, Floats]]

_ALL_LOST = np.zeros((1, FRAME_SAMPLES), np.float32)
_DIRECTION_FLAGS = {False: np.zeros((1, 1), np.float32), True: np.ones((1, 1), np.float32)}


def level_of(samples: Floats) -> float:
    return sqrt(float(samples.dot(samples)) / len(samples)) + SILENT_LEVEL


def updated_power(power: Array, received_energy: Array, received_samples: Array, level_update: float) -> Array:
    """The running mean square after one frame. Lost samples leave it alone."""
    return power + (received_energy - power * received_samples) * (level_update / FRAME_SAMPLES)


def levelled_step(
    ops: Ops,
    step: Run,
    frame: Array,
    received: Array,
    power: Array,
    state: Sequence[Array],
    level_update: float,
    quiet_level: float = SILENT_LEVEL,
) -> tuple[Array, Array, Sequence[Array]]:
    """What `Follower` does for one frame, on a batch. `frame` is zero wherever `received` is.

    Returns what had been predicted for the frame, at the audio's own level, and the new power and state.
    """
    predicted = state[0] * ops.sqrt(power)
    power = updated_power(power, ops.sum(frame * frame), ops.sum(received), level_update)
    return predicted, power, step(frame / (ops.sqrt(power) + quiet_level), received, *state)[1:]


def frames_after(engine: Engine, history: Floats, level_update: float, backward: bool = False) -> Frames:
    """What follows `history`, which is time-reversed audio if `backward`."""
    if "onset" in engine.run:
        return _frames_from_onset(engine, history, backward)
    follower = Follower(engine, level_update, "backward_step" if backward else "step")
    follower.hear(history[len(history) % FRAME_SAMPLES :])
    return follower.frames()


def _frames_from_onset(engine: Engine, history: Floats, backward: bool) -> Frames:
    level = level_of(history)
    run = engine.run
    audio, hidden, progress, plan = run["onset"](history[None] * (1 / level), _DIRECTION_FLAGS[backward])
    scale = np.array(level - SILENT_LEVEL, np.float32)
    yield audio[0], scale
    while True:
        audio, hidden, progress = run["stride"](hidden, progress, plan)
        yield audio[0], scale


class Follower:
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
        self._trail: list[tuple[Sequence[Array], float]] = []

    def hear(self, received: Floats) -> None:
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
        if filled:
            self._trail.append((state, power))
            yield state[0][0, filled:], np.array(sqrt(power), np.float32)
            frame, mask = self._frame.copy(), self._mask.copy()
            frame[filled:] = mask[0, filled:] = 0
            state, power = self._step(frame, mask, filled - self._lost)
        level = np.array(sqrt(power), np.float32)
        while True:
            self._trail.append((state, power))
            yield state[0][0], level
            state = self._run(_ALL_LOST, _ALL_LOST, *state)[1:]

    def skip(self, lost_samples: int) -> None:
        """Moves to the end of the gap that `frames` was called for."""
        steps, filled = divmod(self._filled + lost_samples, FRAME_SAMPLES)
        if steps:
            # Once a gap has faded out, its frames are no longer predicted.
            self._state, self._power = self._trail[min(steps, len(self._trail) - 1)]
            self._start_frame()
        if filled:
            self._frame[self._filled : filled] = self._mask[0, self._filled : filled] = 0
            self._lost += filled - self._filled
            self._filled = filled
        self._trail = []

    def _start_frame(self) -> None:
        if self._lost:
            self._mask[:] = 1
        self._filled = self._lost = 0

    def _step(self, frame: Floats, mask: Floats, received_samples: int) -> tuple[Sequence[Array], float]:
        power = updated_power(self._power, float(frame.dot(frame)), received_samples, self._level_update)
        scaled = frame[None] * (1 / (sqrt(power) + SILENT_LEVEL))
        return self._run(scaled, mask, *self._state)[1:], power
