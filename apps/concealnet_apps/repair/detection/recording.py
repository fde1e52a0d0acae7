"""Runs detection over a recording of any length, in bounded memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from concealnet_data.tables.traces import Spans, merged

from .dips import MARGIN_MS, Dips, Doubles, Envelope, find_dips
from .levels import FRAME_MS, Levels
from .losses import find_losses

_WINDOW_MS = 5000  # of audio are measured at a time, between two margins
_SECTION_WINDOWS = 60  # are judged together. The last section takes up to twice as many.

_Measured = tuple[Dips, Doubles]  # one channel's dips that start in a window, in ms from its start, and its levels


def detect_gaps(blocks: Iterable[Doubles], sample_rate: int, channels: int) -> list[Spans]:
    """Each channel's own gaps. `blocks` are [frames, channels], and how the audio is cut into them does not matter."""
    gaps: list[list[Spans]] = [[np.empty((0, 2), np.int64)] for _ in range(channels)]
    held: list[list[_Measured]] = []
    start_ms = 0

    def judge(windows: list[list[_Measured]]) -> None:
        for found, measured in zip(gaps, zip(*windows, strict=True), strict=False):
            found.append(np.rint((_judged(measured) + start_ms) * (sample_rate / 1000)).astype(np.int64))

    for audio, lead_ms in _windows(blocks, sample_rate):
        held.append([_measured(np.ascontiguousarray(channel), lead_ms, sample_rate) for channel in audio.T])
        if len(held) == 2 * _SECTION_WINDOWS:
            judge(held[:_SECTION_WINDOWS])
            held, start_ms = held[_SECTION_WINDOWS:], start_ms + _SECTION_WINDOWS * _WINDOW_MS
    judge(held)
    return [merged(np.concatenate(found)) for found in gaps]


def _windows(blocks: Iterable[Doubles], sample_rate: int) -> Iterator[tuple[Doubles, float]]:
    """Each window with its margins, and the length of the margin before it."""
    size, margin = (ms * sample_rate // 1000 for ms in (_WINDOW_MS, MARGIN_MS))
    held: list[Doubles] = []
    frames = lead = 0
    for block in blocks:
        held.append(block)
        frames += len(block)
        while frames >= lead + size + margin:
            audio = np.concatenate(held) if len(held) > 1 else held[0]
            yield audio[: lead + size + margin], 1000 * lead / sample_rate
            held = [audio[lead + size - margin :]]
            frames, lead = len(held[0]), margin
    if frames > lead:
        audio = np.concatenate(held)
        yield audio, 1000 * lead / sample_rate
        if frames > lead + size:
            yield audio[lead + size - margin :], 1000 * margin / sample_rate


def _measured(audio: Doubles, lead_ms: float, sample_rate: int) -> _Measured:
    envelope = Envelope(audio, sample_rate)
    dips = find_dips(audio, envelope)
    for edge in ("start", "stop"):
        dips[edge] -= lead_ms
    frames = int(min(1000 * len(audio) / sample_rate - lead_ms, _WINDOW_MS) // FRAME_MS)
    edges = np.rint((lead_ms + FRAME_MS * np.arange(frames + 1)) / envelope.cell_ms).astype(np.intp)
    levels = envelope.between(edges[:-1], edges[1:]).astype(np.float16)
    return dips[(dips["start"] >= 0) & (dips["start"] < _WINDOW_MS)], levels


def _judged(windows: Iterable[_Measured]) -> Doubles:
    dips, frames = zip(*windows, strict=True)
    joined = np.concatenate(dips)
    if not len(joined):
        return np.empty((0, 2))
    for edge in ("start", "stop"):
        joined[edge] += np.repeat(np.arange(len(dips)) * _WINDOW_MS, list(map(len, dips)))
    return find_losses(joined, Levels(np.concatenate(frames, dtype=np.float64)))
