"""Loss traces: one line for each packet, 1 where it was lost, as in the Deep PLC Challenge."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet.errors import InputError

from ..outputs import new_file
from .numbers import Numbers, read_numbers

Flags = NDArray[np.bool_]
Spans = NDArray[np.int64]  # [gaps, 2]: the first lost sample of each gap, and the first one after it

PACKET_MS = 20.0
_USUAL_PACKETS_MS = (2.5, 5, 6.25, 10, 20, 30, 40, 60)
_SLACK_PACKETS = 2  # Tools round the last packet up or down, and codecs pad.
LOST_NAMES = ("lost", "is_lost", "loss", "dropped")
_RECEIVED_NAMES = ("received", "is_received", "arrived")
_NUMBER_NAMES = ("packet", "seq", "sequence", "sequence_number")
_RTP_SEQUENCE_NUMBERS = 1 << 16


@dataclass(frozen=True, eq=False)
class RecordedLoss:
    """A trace as a source of loss for audio of any length, like `MarkovLoss`."""

    name: str
    lost: Flags

    def packets(self, count: int, rng: "np.random.Generator") -> Flags:
        """A stretch from a random place, going round to the start as often as needed."""
        return np.resize(np.roll(self.lost, -rng.integers(len(self.lost))), count)

    def __str__(self) -> str:
        return self.name


def trace_beside(audio_path: Path) -> Path:
    """X_is_lost.txt for X.wav."""
    return audio_path.with_name(f"{audio_path.stem}_is_lost.txt")


def read_trace(path: Path, packets: int | None = None) -> Flags:
    """One flag for each packet, True where it was lost.

    A spreadsheet saves a blank cell as a blank line, so those pass only if the flags are all of `packets` without them.
    """
    numbers = read_numbers(path, LOST_NAMES)
    flags = _loss_column(path, numbers)
    is_double_spaced = len(flags) > 2 and (np.diff(numbers.lines) == 2).all()
    if len(numbers.blank_lines) and len(flags) != packets and not is_double_spaced:
        raise InputError(
            f"{path}, line {numbers.blank_lines[0]} is blank, and may stand for a packet; "
            "write 1 (lost) or 0 (received) there, or delete the line"
        )
    if len(wrong := np.flatnonzero((flags != 0) & (flags != 1))):
        raise InputError(
            f"{path}, line {numbers.lines[wrong[0]]}: {flags[wrong[0]]:g} is neither 1 (lost) nor 0 (received); "
            "a trace has one of those on a line for each packet"
        )
    if numbers.header:
        _check_numbering(path)
    lost: Flags = flags == 1
    return lost


def write_trace(path: Path, lost: Flags, force: bool = False) -> None:
    with new_file(path, force) as staged:
        staged.write_bytes(np.where(lost, b"1\n", b"0\n").tobytes())


def packet_count(samples: int, sample_rate: int, packet_ms: float) -> int:
    """How many packets carry `samples`; the last may be part full."""
    return math.ceil((samples - 0.5) / packet_samples(sample_rate, packet_ms))


def packet_edges(indices: NDArray[np.int64], samples: int, sample_rate: int, packet_ms: float) -> NDArray[np.int64]:
    """The sample at which each of these packets starts. Lengths may be fractional, and rounding does not build up."""
    edges: NDArray[np.int64] = np.rint(indices * packet_samples(sample_rate, packet_ms)).astype(np.int64)
    return np.minimum(edges, samples)


def lost_spans(
    lost: Flags, samples: int, sample_rate: int, packet_ms: float = PACKET_MS, source: object = "the trace"
) -> Spans:
    """The gaps that a trace makes in audio of `samples`. Audio past the trace's end counts as received.

    Raises, naming `source`, if the trace is longer than the audio, or is one for packets of another length.
    """
    _check_fit(len(lost), samples, sample_rate, packet_ms, source)
    spans = packet_edges(spans_of(lost), samples, sample_rate, packet_ms)
    kept: Spans = spans[spans[:, 0] < spans[:, 1]]
    return kept


def spans_of(flags: Flags) -> Spans:
    """Each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def merged(spans: Spans) -> Spans:
    """In order, with those that overlap or touch joined, and empty ones left out."""
    starts, stops = np.sort(spans[spans[:, 0] < spans[:, 1]], axis=0).T
    apart = np.flatnonzero(starts[1:] > stops[:-1])
    return np.column_stack([np.append(starts[:1], starts[apart + 1]), np.append(stops[apart], stops[-1:])])


def lost_samples(spans: Spans, start: int, stop: int) -> Flags:
    """One flag for each sample from `start` to `stop`, True inside a span."""
    flags = np.zeros(stop - start, bool)
    within = spans[np.searchsorted(spans[:, 1], start, "right") : np.searchsorted(spans[:, 0], stop)]
    for first, after in (within - start).tolist():
        flags[max(first, 0) : after] = True
    return flags


def packet_samples(sample_rate: int, packet_ms: float) -> float:
    if not 1 <= packet_ms <= 1000:
        raise InputError(f"a packet must last from 1 to 1000 ms, not {packet_ms:g}")
    return sample_rate * packet_ms / 1000


def _loss_column(path: Path, numbers: Numbers) -> NDArray[np.float64]:
    width = numbers.values.shape[1]
    if any(name in _RECEIVED_NAMES for name in numbers.header):
        raise InputError(f"{path} flags the packets that were received, but a trace has 1 for each that was lost")
    if width > 1:
        raise InputError(
            f"{path}, line {numbers.lines[0]}: {width} values on a line; "
            "give each packet a line with one 0 or 1, or call that column 'lost'"
        )
    return numbers.values[:, 0]


def _check_numbering(path: Path) -> None:
    """Where a column numbers the packets, it shows rows that were deleted, repeated or sorted."""
    try:
        numbers = read_numbers(path, _NUMBER_NAMES)
    except InputError:  # No such column holds numbers.
        return
    if len(numbers.header) == 1 and numbers.header[0] in _NUMBER_NAMES:
        packets = numbers.values[:, 0]
        for row in np.flatnonzero(np.diff(packets) % _RTP_SEQUENCE_NUMBERS != 1)[:1]:
            raise InputError(
                f"{path}, line {numbers.lines[row + 1]}: packet {packets[row + 1]:.0f} follows {packets[row]:.0f}; "
                "a trace has a row for each packet, lost or not, in order"
            )


def _check_fit(packets: int, samples: int, sample_rate: int, packet_ms: float, source: object) -> None:
    def excess(length_ms: float) -> int:
        return packets - packet_count(samples, sample_rate, length_ms)

    if abs(excess(packet_ms)) <= _SLACK_PACKETS:
        return
    sizes = (
        f"{source} has {packets} packets of {packet_ms:g} ms ({packets * packet_ms / 1000:.2f} s), "
        f"but the audio lasts {samples / sample_rate:.2f} s"
    )
    if fitting := [length_ms for length_ms in _USUAL_PACKETS_MS if excess(length_ms) in (-1, 0)]:
        raise InputError(f"{sizes}; it would fit packets of {fitting[0]:g} ms (--packet-ms {fitting[0]:g})")
    if excess(packet_ms) > 0:
        raise InputError(f"{sizes}; it belongs to another recording, or to shorter packets (--packet-ms)")
    logging.getLogger(__name__).warning("%s; the rest counts as received", sizes)
