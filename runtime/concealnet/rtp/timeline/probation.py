"""Packets that fit nowhere, held until those after them show whether a new run has begun."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ..codecs import Codec
from ..packet import Packet, sequence_step
from .history import HISTORY_PACKETS
from .placed import MAX_JITTER_SECONDS, NEARBY_PACKETS, Placed

_BURST_PACKETS = 20
_MIN_RESTART_SECONDS = 0.015  # packets closer than this may be a burst, out of order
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

    def add(self, new: Held) -> list[Held]:
        """The packets of a new run, in order, once there is one."""
        held = self.held
        step = sequence_step(held[-1].packet, new.packet) if held else 0
        if abs(step) > _BURST_PACKETS:
            held.clear()
        self._in_a_row = min(self._in_a_row, len(held), HISTORY_PACKETS - 1) + 1
        held.append(new)
        self.duplicates += new.is_duplicate
        self.strays += not new.is_duplicate
        if not step or not self._is_new_run(new):
            return []
        run = sorted(held, key=lambda each: sequence_step(new.packet, each.packet))
        held.clear()
        self.duplicates -= sum(each.is_duplicate for each in run)
        self.strays -= sum(not each.is_duplicate for each in run)
        return run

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

    def _is_new_run(self, last: Held) -> bool:
        seconds = last.packet.arrival_seconds - self.held[-self._in_a_row].packet.arrival_seconds
        if not last.is_duplicate:
            return seconds >= _MIN_RESTART_SECONDS or self._in_a_row > NEARBY_PACKETS
        is_usual = self.duplicates - self._in_a_row > _MAX_DUPLICATES_BEFORE_REPLAY
        return seconds >= _REPLAY_SECONDS and self._in_a_row > NEARBY_PACKETS and not is_usual
