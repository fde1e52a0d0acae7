"""A concealing stream for each channel of a decoder's audio."""

import math
from functools import cached_property

import numpy as np

from ...dsp.pcm import Pcm
from ...plc.concealer import Concealer
from ...plc.stream import Stream


class Channels:
    """Audio is [samples, *shape], where `shape` is () or (channels,). Without a model, gaps are silent."""

    def __init__(self, model: Concealer | None, sample_rate: int, shape: tuple[int, ...]) -> None:
        self._model, self._sample_rate = model, sample_rate
        self._streams = [model.stream(sample_rate) for _ in range(math.prod(shape))] if model else []
        self._mono = self._streams[0] if model and not shape else None
        self._history, self._kept = np.zeros((0, *shape), np.int16), 0
        self._open_gap = self._history  # the end of what was concealed since then
        for stream in self._streams:
            stream.process(np.empty(0, np.int16))  # Sets the sample type.

    def keep_history(self, samples: int) -> None:
        """Lets `estimate` reach this far back."""
        if samples > self._kept:
            self._history, self._kept = np.concatenate([self.silence(samples - self._kept), self._history]), samples

    def silence(self, n: int) -> Pcm:
        return np.zeros((n, *self._history.shape[1:]), np.int16)

    def process(self, audio: Pcm) -> Pcm:
        if self._mono:
            played = self._mono.process(audio)
        else:
            played = audio.copy()
            for channel, stream in enumerate(self._streams):
                played[:, channel] = stream.process(audio[:, channel])
        if self._kept and len(played):
            self._history = np.concatenate([self._history, self._open_gap, played])[-self._kept :]
            self._open_gap = self._history[:0]
        return played

    def conceal(self, n: int, future: Pcm | None = None) -> Pcm:
        if self._mono:
            concealed = self._mono.conceal(n, next_packet=future)
        else:
            concealed = self.silence(n)
            for channel, stream in enumerate(self._streams):
                concealed[:, channel] = stream.conceal(n, next_packet=None if future is None else future[:, channel])
        if self._kept:
            self._open_gap = np.concatenate([self._open_gap, concealed])[-self._kept :]
        return concealed

    def estimate(self, into_gap: int, n: int, future: Pcm | None = None) -> Pcm:
        """The `n` samples that end `into_gap` samples after the last audio. Changes no later output."""
        if not n:
            return self.silence(0)
        gap = self.silence(into_gap)
        for channel, stream in enumerate(self._streams):
            if future is None:
                _channel(gap, channel)[:] = stream.extrapolation(into_gap)
            else:
                self._scratch.reset()
                self._scratch.process(_channel(self._history, channel))
                _channel(gap, channel)[:] = self._scratch.conceal(into_gap, next_packet=_channel(future, channel))
        return np.concatenate([self._history, gap])[-n:]

    @cached_property
    def _scratch(self) -> Stream:
        assert self._model
        return self._model.stream(self._sample_rate)


def _channel(audio: Pcm, index: int) -> Pcm:
    return audio if audio.ndim == 1 else audio[:, index]
