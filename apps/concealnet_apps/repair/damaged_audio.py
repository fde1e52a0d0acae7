"""Opens an audio file as a recording, with its gaps from a trace or from detection."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet.errors import InputError
from concealnet_data.audio.reading import AudioFile, audio_blocks, open_audio
from concealnet_data.audio.recording import Block, Recording
from concealnet_data.audio.writing import may_exceed_full_scale
from concealnet_data.tables.audacity import read_labelled_gaps
from concealnet_data.tables.traces import Spans, lost_samples, lost_spans, packet_count, read_trace, trace_beside

from .detection.recording import detect_gaps


@contextmanager
def open_damaged_audio(path: Path, trace: Path | None, packet_ms: float) -> Iterator[Recording]:
    """Uses `trace`, else the trace beside the file, else finds the gaps itself."""
    if trace is None and trace_beside(path).is_file():
        trace = trace_beside(path)
    with open_audio(path) as file:
        rate, encoding = file.samplerate, file.encoding
        peak, frames = _measure(path, file) if may_exceed_full_scale(encoding) else (1.0, file.frames)
        if trace:
            gaps = _read_gaps(trace, frames, rate, file.channels, packet_ms)
            origin = {"gaps_from": "trace", "trace": str(trace)}
        else:
            if encoding.codec.startswith("amr"):
                logging.getLogger(__name__).warning("%s: AMR blurs gaps past detection; mark any with --lost", path)
            gaps, origin = detect_gaps(audio_blocks(file), rate, file.channels), {"gaps_from": "detection"}
        blocks = _flagged(audio_blocks(file), gaps)
        recording = Recording(str(path), rate, file.channels, frames, blocks, origin, encoding, peak)
        yield recording if any(map(len, gaps)) else replace(recording, repaired_blocks=lambda _: blocks)


def _read_gaps(path: Path, frames: int, rate: int, channels: int, packet_ms: float) -> list[Spans]:
    """Each channel's, from Audacity's labels or from a trace."""
    if labelled := read_labelled_gaps(path, frames, rate, channels):
        if not any(map(len, labelled)):  # `--labels` writes an empty file for no gaps, but so may a logger that failed.
            logging.getLogger(__name__).warning("%s marks no gaps, so nothing is concealed", path)
        return labelled
    lost = read_trace(path, packet_count(frames, rate, packet_ms))
    return [lost_spans(lost, frames, rate, packet_ms, path)] * channels


def _measure(path: Path, file: AudioFile) -> tuple[float, int]:
    """The peak and the true length, which an MP3's header only estimates."""
    peak, frames = 0.0, 0
    for block in audio_blocks(file):
        if not np.isfinite(block_peak := np.abs(block).max()):
            seconds = (frames + np.isfinite(block).all(axis=1).argmin()) / file.samplerate
            raise InputError(f"{path}: holds NaN or infinity at {seconds:.3f} s")
        peak, frames = max(peak, float(block_peak)), frames + len(block)
    return peak, frames


def _flagged(blocks: Iterable[NDArray[np.float64]], channel_gaps: list[Spans]) -> Iterator[Block]:
    start = 0
    for audio in blocks:
        yield Block(audio, np.stack([lost_samples(gaps, start, start + len(audio)) for gaps in channel_gaps], axis=1))
        start += len(audio)
