"""How long packets should wait, judged from how late recent ones came."""

from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Collection

from .timeline import EPSILON_SECONDS

_MEMORY_SECONDS = 5
_MIN_PACKETS = 25  # remembered across a pause, however long
_MAX_PACKETS = 512
_ON_TIME_SHARE = 0.98
_UPDATE_PACKETS = 25  # between updates, unless one comes late
_SHIFT_PACKETS, _SHIFT_SECONDS = 10, 0.3  # so many late packets in a row, over so long, are not a stall's burst


def median(values: Collection[float]) -> float:
    """The upper one. Importing `statistics` would add 8 ms to each start."""
    return sorted(values)[len(values) // 2]


class DelayEstimate:
    """Works in seconds. A packet's transit is its arrival less its position in the sender's audio.

    Transits hold an unknown constant, and so does `target`: a packet is best played at its position plus `target`.
    Clock drift moves all transits together, so following `target` takes it out. Packets that come late together count
    as one, so that a rare stall buys no standing delay, while frequent ones do.
    """

    def __init__(self, min_delay: float, max_delay: float) -> None:
        self._min_delay, self._max_delay = min_delay, max_delay
        self._arrivals, self._transits = array("d"), array("d")  # Unlike a deque's floats, theirs lie together.
        self._until_update = 0
        self._late: deque[float] = deque(maxlen=_SHIFT_PACKETS)  # the last transits of a run of late packets
        self._late_since = self._latest = 0.0
        self.typical = self.target = 0.0

    @property
    def standing(self) -> float:
        """How long a typical packet should wait."""
        return self.target - self.typical

    def add(self, arrival: float, transit: float) -> None:
        if transit > self.target + EPSILON_SECONDS and self._transits:
            self._add_late(arrival, transit)
            return
        if transit < self.typical - self._max_delay:
            self._shift(transit - self.typical)
        if self._late:
            self._late.clear()
            self._arrivals.append(arrival)
            self._transits.append(self._latest)
            self._until_update = 0
        self._arrivals.append(arrival)
        self._transits.append(transit)
        self._until_update -= 1
        if self._until_update <= 0:
            self._update(arrival)

    def _add_late(self, arrival: float, transit: float) -> None:
        late = self._late
        if not late:
            self._late_since, self._latest = arrival, transit
        self._latest = max(self._latest, transit)
        late.append(transit)
        if len(late) == _SHIFT_PACKETS and arrival - self._late_since >= _SHIFT_SECONDS:
            self._shift(median(late) - self.typical)
            late.clear()

    def _shift(self, seconds: float) -> None:
        """The route has changed, or the sender's clock stood still in a pause. The jitter is taken to be as it was."""
        self._transits = array("d", (transit + seconds for transit in self._transits))
        self.typical += seconds
        self.target += seconds

    def _update(self, now: float) -> None:
        expired, count = bisect_left(self._arrivals, now - _MEMORY_SECONDS), len(self._arrivals)
        old = max(min(expired, count - _MIN_PACKETS), count - _MAX_PACKETS, 0)
        del self._arrivals[:old], self._transits[:old]
        transits = sorted(self._transits)
        self.typical = transits[len(transits) // 2]
        wanted = transits[int((len(transits) - 1) * _ON_TIME_SHARE)] - self.typical
        self.target = self.typical + min(max(wanted, self._min_delay), self._max_delay)
        self._until_update = min(len(transits), _UPDATE_PACKETS)
