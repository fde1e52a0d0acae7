"""The packets placed of late: enough of each to know its duplicate, and to put a reordered one back beside it."""

import math
from dataclasses import replace
from typing import NamedTuple

from ..packet import Packet, timestamp_step
from .placed import MAX_JITTER_SECONDS, NEARBY_PACKETS, ROUNDING_SHARE, Placed

HISTORY_PACKETS = 512


class _Seen(NamedTuple):
    number: int
    timestamp: int
    digest: int
    position: float
    duration: float


class History:
    def __init__(self) -> None:
        # _Seen's fields, as plain tuples, which the garbage collector need not follow.
        self._ring: list[tuple[int, int, int, float, float] | None] = [None] * HISTORY_PACKETS

    def __contains__(self, number: int) -> bool:
        return self._recall(number) is not None

    def add(self, placed: Placed) -> None:
        seen = placed.number, placed.packet.timestamp, hash(placed.packet.payload), placed.position, placed.duration
        self._ring[placed.number % HISTORY_PACKETS] = seen

    def repeats(self, number: int, packet: Packet) -> bool:
        """A duplicate has the same content too. A sender that restarts has only the same number."""
        seen = self._recall(number)
        return seen is not None and (seen.timestamp, seen.digest) == (packet.timestamp, hash(packet.payload))

    def position_for(
        self, packet: Packet, number: int, duration: float, clock_rate: int | None, highest: int
    ) -> float | None:
        """Where a reordered packet lies between its neighbours, if it does. No `clock_rate` ignores timestamps."""
        earlier = self._nearest_audio(range(number - 1, highest - HISTORY_PACKETS, -1))
        later = self._nearest_audio(range(number + 1, highest + 1))
        if later is None:
            return None
        earliest, latest = earlier.position + earlier.duration if earlier else -math.inf, later.position - duration
        position, rounding = later.position - (later.number - number) * duration, ROUNDING_SHARE * duration
        if clock_rate:
            stated = (
                each.position + timestamp_step(replace(packet, timestamp=each.timestamp), packet) / clock_rate
                for each in (earlier, later)
                if each
            )
            fitting = next((each for each in stated if earliest - rounding <= each <= latest + rounding), None)
            if fitting is None and later.number - number > NEARBY_PACKETS:
                return None
            position = position if fitting is None else fitting
        if earlier is None and latest - position > MAX_JITTER_SECONDS:
            return None
        return min(max(min(position, latest), earliest), later.position)  # There may be no room between them.

    def _nearest_audio(self, numbers: range) -> _Seen | None:
        return next((seen for seen in map(self._recall, numbers) if seen and seen.duration), None)

    def _recall(self, number: int) -> _Seen | None:
        seen = self._ring[number % HISTORY_PACKETS]
        return _Seen(*seen) if seen and seen[0] == number else None
