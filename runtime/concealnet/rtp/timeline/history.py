"""The packets placed of late: enough of each to know its duplicate, and to put a reordered one back beside it."""

import math
import struct
from dataclasses import replace
from typing import NamedTuple

from ..packet import Packet, timestamp_step
from .placed import MAX_JITTER_SECONDS, NEARBY_PACKETS, ROUNDING_SHARE, Placed

HISTORY_PACKETS = 512
_SEEN = struct.Struct("?Iqqdd")  # whether the slot is filled, and then _Seen's fields


class _Seen(NamedTuple):
    timestamp: int
    number: int
    digest: int
    position: float
    duration: float


class History:
    def __init__(self) -> None:
        self._ring = bytearray(HISTORY_PACKETS * _SEEN.size)  # Packed, it takes a sixth of the memory of tuples.

    def __contains__(self, number: int) -> bool:
        return self._recall(number) is not None

    def add(self, placed: Placed) -> None:
        packet, number = placed.packet, placed.number
        at, digest = number % HISTORY_PACKETS * _SEEN.size, hash(packet.payload)
        _SEEN.pack_into(self._ring, at, True, packet.timestamp, number, digest, placed.position, placed.duration)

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
        is_filled, *fields = _SEEN.unpack_from(self._ring, number % HISTORY_PACKETS * _SEEN.size)
        seen = _Seen(*fields)
        return seen if is_filled and seen.number == number else None
