"""A recording of any length and source, as blocks of audio with their lost samples flagged."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import SAMPLE_RATES
from concealnet.plc.concealer import Concealer
from concealnet.plc.repairer import Repairer, runs

BLOCK_SAMPLES = 1 << 17  # over all channels
_CROSS_FADE_SECONDS = 0.005


class Block(NamedTuple):
    audio: NDArray[np.float64]  # [frames, channels], full scale 1, which holds every file's samples exactly
    lost: NDArray[np.bool_]  # [frames, channels]


@dataclass(frozen=True)
class Encoding:
    """How a file stores samples, in libsndfile's terms."""

    format: str = "WAV"
    subtype: str = "PCM_16"
    tags: Mapping[str, str] = field(default_factory=dict)
    endian: str = "FILE"
    source: Path | None = None  # a file of this format, whose other metadata a new file gets too
    codec: str = ""  # FFmpeg's name for it, if FFmpeg decoded the file


@dataclass(frozen=True)
class Recording:
    name: str
    sample_rate: int
    channels: int
    frames: int  # as the source announces it: for progress only
    blocks: Iterator[Block]  # can be read once
    origin: Mapping[str, Any]  # where the gaps are known from, for reports
    encoding: Encoding = field(default_factory=Encoding)
    peak: float = 1.0  # floats may exceed full scale
    repaired_blocks: Callable[[Concealer], Iterator[Block]] | None = None  # of a source that conceals as it decodes


def nearest_stream_rate(sample_rate: int) -> int:
    return min(SAMPLE_RATES, key=lambda rate: abs(math.log(rate / sample_rate)))


def concealed(recording: Recording, model: Concealer) -> Recording:
    """The same recording with its gaps filled from both sides, as `model.repair` fills them. The flags stay."""
    repair = recording.repaired_blocks or partial(_concealed_blocks, recording)
    return replace(recording, blocks=repair(model))


def _concealed_blocks(recording: Recording, model: Concealer) -> Iterator[Block]:
    rate = nearest_stream_rate(recording.sample_rate)
    gain = 0.5 ** math.ceil(math.log2(max(recording.peak, 1.0)))  # A power of two, so that it is undone exactly.
    cross_fade = int(recording.sample_rate * _CROSS_FADE_SECONDS)
    channels = [_Channel(model.repairer(rate), gain, cross_fade) for _ in range(recording.channels)]

    def joined(columns: list[tuple[NDArray[np.float64], NDArray[np.bool_]]]) -> Iterator[Block]:
        audio, lost = zip(*columns, strict=True)
        if len(audio[0]):
            yield Block(np.stack(audio, axis=1), np.stack(lost, axis=1))

    for audio, lost in recording.blocks:
        yield from joined([channel.feed(audio[:, index], lost[:, index]) for index, channel in enumerate(channels)])
    yield from joined([channel.finish() for channel in channels])


class _Channel:
    """Removes the repairer's delay, and uses its output only in gaps and in the cross-fade after each."""

    def __init__(self, repairer: Repairer, gain: float, cross_fade: int) -> None:
        self._repairer, self._gain, self._cross_fade = repairer, gain, cross_fade
        self._fade_left = 0
        self._audio, self._lost, self._changed = np.empty(0), np.empty(0, bool), np.empty(0, bool)
        self._lead_in = repairer.delay_samples

    def feed(
        self, audio: NDArray[np.float64], lost: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        played, changed = self._repairer.feed(audio * self._gain, lost), lost.copy()
        for start, stop, is_lost in runs(lost):
            if is_lost:
                self._fade_left = self._cross_fade
            else:
                changed[start : min(start + self._fade_left, stop)] = True
                self._fade_left = max(self._fade_left - (stop - start), 0)
        self._audio = np.concatenate([self._audio, audio])
        self._lost = np.concatenate([self._lost, lost])
        self._changed = np.concatenate([self._changed, changed])
        return self._release(played)

    def finish(self) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        return self._release(self._repairer.flush())

    def _release(self, played: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        played, self._lead_in = played[self._lead_in :], max(self._lead_in - len(played), 0)
        audio, self._audio = np.split(self._audio, [len(played)])
        lost, self._lost = np.split(self._lost, [len(played)])
        changed, self._changed = np.split(self._changed, [len(played)])
        audio[changed] = played[changed] / self._gain
        return audio, lost
