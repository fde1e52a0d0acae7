"""Places timestamped packets on a stream's own timeline, for `Stream.push`."""

from collections import deque
from typing import NamedTuple

from ..errors import InputError

MAX_LOSS_MS = 500  # a longer hole is a pause: it fades out, and the audio after it is not anticipated
MAX_HOLE_SECONDS = 10
MAX_LATE_SECONDS = 1
_MAX_OVERTAKE_MS = 200  # Networks do not put a single packet further ahead of the others than this.
_MIN_ADVANCE = 0.95  # of a frame's length; senders that resample round their timestamps by less
_MAX_OVERLAPS = 10  # in a row, of frames with different audio
_REMEMBERED_FRAMES = 512
_WRAP = 2**32  # of RTP's timestamps

Frame = tuple[int, int, bytes]  # its timestamp, its length in the same unit, and its content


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
        self._first_timestamp: int | None = None
        self._last: Frame = (0, 0, b"")
        self._digests: deque[int] = deque(maxlen=_REMEMBERED_FRAMES)
        self._overlaps = 0

    def place(self, frame: Frame, position: int) -> Placement:
        """`position` counts the samples that the stream has been given, received or lost."""
        last, self._last = self._last, frame
        self._digests.append(hash(last))
        timestamp, _, content = frame
        if timestamp - position == self._origin and not self._hole and self._former_origin is None:
            self._overlaps = 0
            return _IN_ORDER
        origin, former, self._former_origin = self._origin, self._former_origin, None
        if origin is None:  # The first timestamp may be a stray too, as if a long hole had led up to it.
            self._origin, self._first_timestamp = timestamp - position, timestamp
            self._hole = range(position - MAX_LATE_SECONDS * self._rate, position - self._max_overtake)
            return _IN_ORDER
        step = _step(timestamp, origin + position)
        if former is not None and step and abs(_step(timestamp, former + position)) < abs(step):
            return self._restart(timestamp, position)
        if not -MAX_LATE_SECONDS * self._rate <= step <= MAX_HOLE_SECONDS * self._rate:
            is_starting_over = last[0] == self._first_timestamp != timestamp
            if step < 0 and hash(frame) in self._digests and not is_starting_over:
                return Placement(0, -step)
            self._former_origin = origin
            return self._restart(timestamp, position)
        if step < 0:
            self._check_unit(last, timestamp, content)
            return self._late(timestamp, position, -step)
        self._hole = range(position, position + step if step > self._max_overtake else position)
        self._late_in_hole = None
        if not step:  # A hole may be just what the overlapping frames held.
            self._overlaps = 0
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
        return Placement(0, lateness)

    def _check_unit(self, last: Frame, timestamp: int, content: bytes) -> None:
        """Timestamps that stand still, or count a coarser unit, lay each frame over the last: new audio is dropped."""
        last_timestamp, length, last_content = last
        advance = _step(timestamp, last_timestamp)
        if not 0 <= advance < _MIN_ADVANCE * length:
            self._overlaps = 0
            return
        overlapped = last_content[len(last_content) * advance // length :]
        self._overlaps += overlapped[: len(content)] != content[: len(overlapped)]
        if self._overlaps >= _MAX_OVERLAPS:
            raise InputError(
                f"the timestamps advance by {advance} for packets of {length}; they must count {self._rate} a second"
            )


def _step(timestamp: int, expected: int) -> int:
    return (timestamp - expected + _WRAP // 2) % _WRAP - _WRAP // 2
