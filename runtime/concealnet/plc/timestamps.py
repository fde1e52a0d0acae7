"""Places timestamped packets on a stream's own timeline, for `Stream.push`."""

from typing import NamedTuple

from ..errors import InputError

MAX_LOSS_MS = 500  # a longer hole is a pause: it fades out, and the audio after it is not anticipated
MAX_HOLE_SECONDS = 10
MAX_LATE_SECONDS = 1
_MAX_OVERTAKE_MS = 200  # Networks do not put a single packet further ahead of the others than this.
_MAX_OVERLAPS = 10  # in a row, each by half a packet or more
_WRAP = 2**32  # of RTP's timestamps


class Placement(NamedTuple):
    missing: int  # samples to conceal before the packet
    repeated: int  # samples at its start whose time has passed


_IN_ORDER = Placement(0, 0)


class Timestamps:
    """Remembers which timestamp the stream's first sample would have had."""

    def __init__(self, sample_rate: int) -> None:
        self._rate, self._max_overtake = sample_rate, sample_rate * _MAX_OVERTAKE_MS // 1000
        self._origin: int | None = None
        self._former_origin: int | None = None  # for one packet after a restart, in case that was a stray
        self._hole = range(0)  # the positions of a long hole, while only one packet vouches for it
        self._late_in_hole: int | None = None  # where a packet since then would have gone
        self._last_overlap = (0, 0)  # its position, and its length
        self._overlaps = 0

    def place(self, timestamp: int, position: int) -> Placement:
        """`position` counts the samples that the stream has been given, received or lost."""
        if timestamp - position == self._origin and not self._hole and self._former_origin is None:
            self._overlaps = 0
            return _IN_ORDER
        origin, former, self._former_origin = self._origin, self._former_origin, None
        if origin is None:  # The first timestamp may be a stray too, as if a long hole had led up to it.
            self._origin = timestamp - position
            self._hole = range(position - MAX_LATE_SECONDS * self._rate, position - self._max_overtake)
            return _IN_ORDER
        step = _step(timestamp, origin + position)
        if former is not None and step and abs(_step(timestamp, former + position)) < abs(step):
            return self._restart(timestamp, position)
        if not -MAX_LATE_SECONDS * self._rate <= step <= MAX_HOLE_SECONDS * self._rate:
            self._former_origin = origin
            return self._restart(timestamp, position)
        if step < 0:
            return self._late(timestamp, position, -step)
        self._hole = range(position, position + step if step > self._max_overtake else position)
        self._late_in_hole, self._overlaps = None, 0
        return Placement(step, 0)

    def _restart(self, timestamp: int, position: int) -> Placement:
        self._origin, self._hole = timestamp - position, range(0)
        return _IN_ORDER

    def _late(self, timestamp: int, position: int, lateness: int) -> Placement:
        """When two packets go on from before a long hole, the one that opened the hole had a stray timestamp."""
        if position - lateness in self._hole:
            if self._late_in_hole is not None and self._late_in_hole < position - lateness:
                return self._restart(timestamp, position)
            self._late_in_hole = position - lateness
        self._check_unit(position, lateness)
        return Placement(0, lateness)

    def _check_unit(self, position: int, overlap: int) -> None:
        """Timestamps in a coarser unit make every packet overlap the last, and most of the audio would be dropped."""
        advance, last_overlap = position - self._last_overlap[0], self._last_overlap[1]
        self._overlaps = self._overlaps + 1 if 0 < advance <= overlap == last_overlap else 0
        if self._overlaps >= _MAX_OVERLAPS:
            raise InputError(
                f"the timestamps advance by {advance} for packets of {advance + overlap}; "
                f"they must count {self._rate} a second"
            )
        self._last_overlap = position, overlap


def _step(timestamp: int, expected: int) -> int:
    return (timestamp - expected + _WRAP // 2) % _WRAP - _WRAP // 2
