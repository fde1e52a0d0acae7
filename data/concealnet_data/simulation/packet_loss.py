"""Drops packets from a recording."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from concealnet.errors import InputError

from ..audio.reading import audio_blocks, open_audio, stated_frames
from ..audio.writing import audio_writer, encoding_for
from ..outputs import check_apart, check_free, new_file
from ..tables.traces import (
    PACKET_MS,
    Flags,
    lost_samples,
    lost_spans,
    packet_count,
    read_trace,
    trace_beside,
    write_trace,
)
from .markov import MarkovLoss


@dataclass(frozen=True)
class LossPattern:
    source: MarkovLoss | Path  # a chain, or a trace's file
    packet_ms: float = PACKET_MS
    seed: int = 0

    def packets(self, samples: int, sample_rate: int) -> Flags:
        """One flag for each packet of a recording. A trace is used from its start, as far as it is needed."""
        count = packet_count(samples, sample_rate, self.packet_ms)
        if isinstance(self.source, MarkovLoss):
            return self.source.packets(count, np.random.default_rng(self.seed))
        lost = read_trace(self.source)[:count]
        if len(lost) < count - 1:
            logging.getLogger(__name__).warning(
                "%s covers %d of the %d packets; the rest are received", self.source, len(lost), count
            )
        return np.pad(lost, (0, count - len(lost)))


@dataclass(frozen=True)
class Simulated:
    output: str
    trace: str
    packet_ms: float
    packets: int
    lost_packets: int
    gaps: int


def simulate(recording: Path, output: Path, loss: LossPattern, force: bool = False) -> Simulated:
    """Writes the recording with silence for each lost packet, and its trace beside it."""
    trace = trace_beside(output)
    check_apart([output, trace], [recording, loss.source if isinstance(loss.source, Path) else None])
    check_free(output, force)
    check_free(trace, force)
    with open_audio(recording) as source, new_file(output, force) as staged:
        if not stated_frames(recording, source):
            raise InputError(f"{recording} holds no audio")
        lost = loss.packets(source.frames, source.samplerate)
        spans, position = lost_spans(lost, source.frames, source.samplerate, loss.packet_ms), 0
        encoding = encoding_for(output, source.encoding, recording.suffix)
        with audio_writer(staged, source.samplerate, source.channels, encoding) as write:
            for block in audio_blocks(source):
                block[lost_samples(spans, position, position + len(block))] = 0
                write(block)
                position += len(block)
        write_trace(trace, lost, force)
    return Simulated(str(output), str(trace), loss.packet_ms, len(lost), int(lost.sum()), len(spans))
