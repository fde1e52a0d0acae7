"""Placed packets, in order, until they are decoded."""

import math
from bisect import insort
from collections import deque
from collections.abc import Iterator

from .timeline import EPSILON_SECONDS, HISTORY_PACKETS, Hole, Placed, follows, split_hole


class PacketBuffer:
    """Holds at most `max_seconds` of audio, and drops the oldest to stay within that."""

    def __init__(self, max_seconds: float = math.inf) -> None:
        self.queue: deque[Placed] = deque()
        self.signals: deque[Placed] = deque(maxlen=HISTORY_PACKETS)  # the packets without audio
        self.taken = -math.inf  # the number of the last packet that left
        self.overflowed = False
        self.late = self.discarded = 0
        self._max_seconds = max_seconds + EPSILON_SECONDS

    @property
    def seconds(self) -> float:
        return self.queue[-1].end - self.queue[0].position if self.queue else 0.0

    def add(self, placed: Placed) -> None:
        queue, number = self.queue, placed.number
        if number <= self.taken:
            self.late += placed.codec is not None
        elif placed.codec is None:
            self.signals.append(placed)
        else:
            if queue and queue[-1].number > number:
                insort(queue, placed, key=lambda each: each.number)
            else:
                queue.append(placed)
            while len(queue) > HISTORY_PACKETS or queue[-1].position - queue[0].position > self._max_seconds:
                self.take()
                self.discarded += 1
                self.overflowed = True

    def take(self) -> Placed:
        head = self.queue.popleft()
        self.taken = head.number
        if self.signals:
            self.signals = deque((each for each in self.signals if each.number > head.number), HISTORY_PACKETS)
        return head

    def signals_before_head(self) -> list[int]:
        return [each.number for each in self.signals if each.number < self.queue[0].number]

    def hole_after(self, previous: Placed, in_dtx: bool) -> Hole:
        """What lies between `previous` and the first packet here."""
        return split_hole(previous, self.queue[0], self.signals_before_head(), in_dtx)

    def payloads_after(self, previous: Placed) -> Iterator[bytes]:
        """Those that carry on from `previous` without a break."""
        for placed in self.queue:
            if not follows(previous, placed):
                return
            yield placed.packet.payload
            previous = placed
