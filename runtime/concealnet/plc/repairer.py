"""Conceals a recording that comes in blocks, holding each gap back until the audio after it has come."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import Samples, check_layout, checked_flags
from .stream import Stream


def runs(flags: NDArray[np.bool_]) -> Iterator[tuple[int, int, bool]]:
    """(start, stop, value) of each stretch of equal flags."""
    if len(flags):
        for start, stop in pairwise([0, *(np.flatnonzero(flags[1:] != flags[:-1]) + 1).tolist(), len(flags)]):
            yield start, stop, bool(flags[start])


class Repairer:
    """The output is `delay_samples` late, and the same however the recording is cut into blocks.

    It waits for up to `gap_samples` of a gap, and `future_samples` after it. With neither, only `stream` looks ahead.
    """

    def __init__(self, stream: Stream, gap_samples: int = 0, future_samples: int = 0) -> None:
        self.delay_samples = stream.delay_samples + gap_samples + future_samples
        self._stream, self._gap_samples, self._future_samples = stream, gap_samples, future_samples
        self._waiting: Samples | None = None
        self._waiting_lost = np.empty(0, np.bool_)
        self._played: Samples = np.empty(0)

    def feed(self, audio: Samples, lost: NDArray[np.bool_]) -> Samples:
        """Returns as many samples as it takes. `lost` has one bool a sample."""
        check_layout(audio)
        lost = checked_flags(lost, audio)
        if self._waiting is None:
            self._waiting = self._stream.process(audio[:0])  # Sets the sample type, in case everything is lost.
            self._played = np.zeros(self._gap_samples + self._future_samples, audio.dtype)
        self._play(np.concatenate([self._waiting, audio]), np.concatenate([self._waiting_lost, lost]), is_last=False)
        ready, self._played = self._played[: len(audio)], self._played[len(audio) :].copy()
        return ready

    def flush(self) -> Samples:
        """The last `delay_samples`."""
        if self._waiting is None:
            return np.zeros(self.delay_samples, np.float32)
        self._play(self._waiting, self._waiting_lost, is_last=True)
        return np.concatenate([self._played, self._stream.flush()])

    def whole(self, audio: Samples, lost: NDArray[np.bool_]) -> Samples:
        """A whole recording, with the delay taken out."""
        return np.concatenate([self.feed(audio, lost), self.flush()])[self.delay_samples :]

    def _play(self, audio: Samples, lost: NDArray[np.bool_], is_last: bool) -> None:
        stream, end, done = self._stream, len(audio), len(audio)
        out = np.empty(len(self._played) + end, audio.dtype)
        out[: len(self._played)], fresh = self._played, out[len(self._played) :]
        for (start, stop, is_lost), (_, next_gap, _) in pairwise([*runs(lost), (end, end, False)]):
            if not is_lost:
                stream.process(audio[start:stop], fresh[start:stop])
            elif is_last or next_gap < end or end - stop >= self._future_samples:
                stream.conceal(stop - start, fresh[start:stop], audio[stop:next_gap][: self._future_samples])
            else:
                done = max(start, stop - self._gap_samples)
                stream.conceal(done - start, fresh[start:done])
                break
        self._waiting, self._waiting_lost = audio[done:].copy(), lost[done:].copy()
        self._played = out[: len(self._played) + done]
