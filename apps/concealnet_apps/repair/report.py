"""What a repair synthesized."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from concealnet_data.tables.audacity import label_line

from .inputs import streams_of

_STREAM_TEXT = "stream {ssrc} from {start_time}, {codec}, {packets} packets, {lost} lost"


class SpanLog:
    """Collects each channel's gaps block by block, in 16 bytes a gap."""

    def __init__(self, channels: int) -> None:
        self.frames = 0
        self._edges = [array("q") for _ in range(channels)]

    def add(self, lost: NDArray[np.bool_]) -> None:
        for edges, flags in zip(self._edges, lost.T, strict=True):
            edges.extend((np.flatnonzero(np.diff(flags, prepend=bool(len(edges) % 2))) + self.frames).tolist())
        self.frames += len(lost)

    def spans(self) -> list[NDArray[np.int64]]:
        """[gaps, 2] for each channel."""
        closed = (edges + array("q", [self.frames] * (len(edges) % 2)) for edges in self._edges)
        return [np.array(edges, np.int64).reshape(-1, 2) for edges in closed]


@dataclass(frozen=True)
class Report:
    input: str
    output: Path | None  # None in a dry run
    sample_rate: int
    frames: int
    origin: Mapping[str, Any]
    channel_spans: list[NDArray[np.int64]]

    def spans(self) -> Iterator[tuple[int, int, list[int]]]:
        """(first sample, the sample after the last, channels from 0), in order."""
        channels = defaultdict(list)
        for channel, spans in enumerate(self.channel_spans):
            for start, stop in spans.tolist():
                channels[start, stop].append(channel)
        for start, stop in sorted(channels):
            yield start, stop, channels[start, stop]

    @property
    def gaps(self) -> int:
        return len(np.unique(np.concatenate(self.channel_spans), axis=0))

    @property
    def synthesized_seconds(self) -> float:
        """The mean over the channels."""
        return int(np.diff(np.concatenate(self.channel_spans)).sum()) / len(self.channel_spans) / self.sample_rate

    def as_json(self) -> dict[str, Any]:
        rate = self.sample_rate
        return {
            "input": self.input,
            "output": self.output and str(self.output),
            "sample_rate": rate,
            "channels": len(self.channel_spans),
            "seconds": self.frames / rate,
            **self.origin,
            "gaps": self.gaps,
            "synthesized_seconds": self.synthesized_seconds,
            "spans": [
                {"start": start / rate, "end": stop / rate, "start_sample": start, "end_sample": stop, "channels": each}
                for start, stop, each in self.spans()
            ],
        }

    def audacity_labels(self) -> Iterator[str]:
        for start, stop, channels in self.spans():
            named = channels if len(channels) < len(self.channel_spans) else []
            yield label_line(start / self.sample_rate, stop / self.sample_rate, named)

    def __str__(self) -> str:
        seconds, basis = self.frames / self.sample_rate, self.origin.get("trace", "detection")
        if streams := streams_of(self.origin):
            basis = "; ".join(_STREAM_TEXT.format_map(stream) for stream in streams)
        found = f"{self.gaps} gap{'s' * (self.gaps != 1)}, {self.synthesized_seconds:.2f} s of {seconds:.2f} s"
        return f"{self.input} ({basis}): {found}; " + (f"wrote {self.output}" if self.output else "no audio written")


@dataclass
class Outcome:
    """Of repairing several recordings, where one that fails does not stop the rest."""

    reports: list[Report] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # the input, and a message that names it
    skipped: list[Path] = field(default_factory=list)  # a folder's files that are no recordings

    def extend(self, other: "Outcome") -> None:
        self.reports += other.reports
        self.failures += other.failures

    def as_json(self) -> dict[str, Any]:
        return {
            "repaired": [report.as_json() for report in self.reports],
            "failed": [{"input": name, "error": message} for name, message in self.failures],
            "skipped": list(map(str, self.skipped)),
        }
