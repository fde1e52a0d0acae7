"""Packets that fit nowhere, held until those after them show whether a new run has begun."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ..codecs.codec import Codec
from ..packet import Packet, packets_apart, sequence_step
from .history import HISTORY_PACKETS
from .placed import MAX_JITTER_SECONDS, NEARBY_PACKETS, Placed

_BURST_PACKETS = 20
_MIN_OVERLAP_SECONDS = 0.08  # of two runs; less may be a restart, out of order
_MAX_STRAYS = 3  # held at once
_MAX_FAST_PACE = 0.55  # of real time
_REPLAY_SECONDS = 0.5  # nothing but duplicates for this long is a sender that plays its file again
_MAX_DUPLICATES_BEFORE_REPLAY = 25  # with more, the network is copying the whole stream


class Held(NamedTuple):
    packet: Packet
    codec: Codec | None
    is_duplicate: bool


class Probation:
    """Counts each packet as a duplicate or a stray at once, and takes that back if it is placed after all."""

    def __init__(self) -> None:
        self.duplicates = self.strays = 0
        self.held: deque[Held] = deque(maxlen=HISTORY_PACKETS)
        self._in_a_row = 0  # of the last ones held, with no fitting packet among them

    @property
    def has_overtaken(self) -> bool:
        """Whether a run of packets is coming while the old run still goes on, as over a quicker route."""
        overlap = self.held[-self._in_a_row].packet.arrival_seconds - self.held[0].packet.arrival_seconds
        return overlap >= _MIN_OVERLAP_SECONDS and len(self.held) > _MAX_STRAYS

    def add(self, new: Held) -> bool:
        """Whether it goes on from the packet held before it."""
        held = self.held
        step = packets_apart(held[-1].packet, new.packet) if held else 0
        if abs(step) > _BURST_PACKETS:
            held.clear()
        self._in_a_row = min(self._in_a_row, len(held), HISTORY_PACKETS - 1) + 1
        held.append(new)
        self.duplicates += new.is_duplicate
        self.strays += not new.is_duplicate
        return 0 < abs(step) <= _BURST_PACKETS

    def in_order(self) -> list[Held]:
        return sorted(self.held, key=lambda each: sequence_step(self.held[-1].packet, each.packet))

    def release(self) -> list[Held]:
        run = self.in_order()
        self.held.clear()
        self.duplicates -= sum(each.is_duplicate for each in run)
        self.strays -= sum(not each.is_duplicate for each in run)
        return run

    def is_new_run(self, wait_seconds: float) -> bool:
        """Whether nothing has fitted the old run for `wait_seconds`, or for many packets."""
        if not self.held[-1].is_duplicate:
            return self._seconds_in_a_row() >= wait_seconds or self._in_a_row > NEARBY_PACKETS
        is_usual = self.duplicates - self._in_a_row > _MAX_DUPLICATES_BEFORE_REPLAY
        return self._seconds_in_a_row() >= _REPLAY_SECONDS and self._in_a_row > NEARBY_PACKETS and not is_usual

    def fast_seconds(self, packet_seconds: float) -> float:
        """How much audio has come in a row, if that was far quicker than real time; otherwise 0."""
        audio_seconds = (self._in_a_row - 1) * packet_seconds
        return audio_seconds if self._seconds_in_a_row() < _MAX_FAST_PACE * audio_seconds else 0

    def is_continued_by(self, packet: Packet) -> bool:
        last = self.held[-1] if self.held and self._in_a_row else None
        return last is not None and not last.is_duplicate and sequence_step(last.packet, packet) == 1

    def retry(self, fitting: Packet, place: Callable[[Packet, Codec | None], Placed | None]) -> list[Placed]:
        """For when the old run goes on. Packets that may only have overtaken `fitting` get another try."""
        since = fitting.arrival_seconds - MAX_JITTER_SECONDS
        recent = [each for each in self.held if not each.is_duplicate and each.packet.arrival_seconds > since]
        self.held.clear()
        self._in_a_row = 0
        placed = []
        for each in sorted(recent[-_BURST_PACKETS:], key=lambda each: sequence_step(fitting, each.packet)):
            if found := place(each.packet, each.codec):
                placed.append(found)
            else:
                self.held.append(each)
        self.strays -= len(placed)
        return placed

    def _seconds_in_a_row(self) -> float:
        return self.held[-1].packet.arrival_seconds - self.held[-self._in_a_row].packet.arrival_seconds
