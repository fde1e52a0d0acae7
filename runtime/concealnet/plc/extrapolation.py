"""The audio that carries on from a stretch of history: limited, faded, and computed only as far as it is read.

From the stream's buffer to here, audio is floats on the int16 scale, which spares the commonest type a conversion.
"""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from ..dsp.pcm import INT16_SCALE, Floats
from ..nn.cell import FRAME_SAMPLES
from .predictors import Frames
from .settings import StreamSettings

_LIMITER_RAMP = np.minimum(np.arange(1, FRAME_SAMPLES + 1, dtype=np.float32) / 16, 1)
_FULL_SCALE = INT16_SCALE - 1


class Continuation:
    """`progress` fills `samples`, and yields how many are ready. After its last, there is silence."""

    __slots__ = ("_progress", "_ready", "_samples")

    def __init__(self, samples: Floats, progress: Iterator[int]) -> None:
        self._samples = samples
        self._progress = progress
        self._ready = 0

    def read(self, start: int, stop: int) -> Floats:
        """A view, not to be changed."""
        if self._ready < stop:
            for ready in self._progress:
                self._ready = ready
                if ready >= stop:
                    break
            else:
                known = self._samples[start : self._ready]
                return np.concatenate([known, np.zeros(stop - start - len(known), np.float32)])
        return self._samples[start:stop]


def saturate(samples: Floats) -> None:
    np.minimum(samples, _FULL_SCALE, out=samples)
    np.maximum(samples, -INT16_SCALE, out=samples)


def shaped(frames: Frames, history: Floats, settings: StreamSettings) -> Continuation:
    """Scales predicted frames back, holds each below the loudest frame of `history`, and fades them out."""
    samples = np.empty(len(settings.fade), np.float32)
    return Continuation(samples, _shape(frames, history, settings, samples))


def _shape(frames: Frames, history: Floats, settings: StreamSettings, samples: Floats) -> Iterator[int]:
    limiter, start = _Limiter(history), 0
    for predicted, level in frames:
        stop = start + len(predicted)
        chunk = np.multiply(predicted, level, samples[start:stop])
        if stop - start <= FRAME_SAMPLES:
            if (energy := float(chunk.dot(chunk))) > limiter.idle_below:
                limiter.apply(chunk, energy)
        else:
            rows = chunk.reshape(-1, FRAME_SAMPLES)
            for index, energy in enumerate(rows.dot(rows.T).diagonal().tolist()):
                if energy > limiter.idle_below:
                    limiter.apply(rows[index], energy)
        if stop > settings.fade_start_samples:
            chunk *= settings.fade[start:stop]
        yield stop
        if stop >= settings.fade_end_samples:
            return
        start = stop


class _Limiter:
    """A frame with no more energy than `idle_below` need not be applied."""

    __slots__ = ("_ceiling", "_exact", "_gain", "_history", "idle_below")

    def __init__(self, history: Floats) -> None:
        self._history = history
        # Most frames are below even the mean one, so the loudest is sought only when needed.
        self._ceiling = float(history.dot(history)) * FRAME_SAMPLES / len(history)
        self._exact = False
        self._gain = 1.0
        self.idle_below = min(self._ceiling, _FULL_SCALE**2)

    def apply(self, frame: Floats, energy: float) -> None:
        if energy > self._ceiling and not self._exact:
            running = np.add.accumulate(self._history * self._history)
            loudest = np.maximum.reduce(running[FRAME_SAMPLES:] - running[:-FRAME_SAMPLES])
            self._ceiling, self._exact = max(self._ceiling, float(loudest)), True
        if energy > self._ceiling or self._gain < 1:
            gain = sqrt(self._ceiling / energy) if energy > self._ceiling else 1.0
            frame *= self._gain + (gain - self._gain) * _LIMITER_RAMP[: len(frame)]
            self._gain = gain
        if energy > _FULL_SCALE**2:
            saturate(frame)
        self.idle_below = min(self._ceiling, _FULL_SCALE**2) if self._gain == 1 else -1.0
