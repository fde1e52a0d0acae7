"""Places timestamped packets on a stream's own timeline, for `Stream.push`."""

from collections import deque
from typing import NamedTuple

from ..errors import InputError

MAX_LOSS_MS = 500  # a longer hole is a pause: it fades out, and the audio after it is not anticipated
MAX_HOLE_SECONDS = 10
MAX_LATE_SECONDS = 1
_MAX_OVERTAKE_MS = 200  # Networks do not put a single packet further ahead of the others than this.
_MIN_LOSS_MS = 10  # A hole below this, and below half a frame, is the clock's jitter.
_MAX_LAG_MS = 500  # how far jitter, rounding and bursts may put the timestamps behind the audio
_MAX_DRIFT = 0.05  # how much slower than the audio a clock may run
_MAX_SLIPS = 3  # further behind than that; one alone may be a sender's mistake
_MAX_SHARED = 10  # frames with other audio under the last timestamp, before they no longer count as repeats
_MIN_BACKWARD_FRAMES = 10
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
        self._newest = self._last  # the last frame that gave audio
        self._end = 0  # the position after it
        self._digests: deque[int] = deque(maxlen=_REMEMBERED_FRAMES)
        self._least_lag = self._lag_since = 0  # of the timestamps behind the audio, since that position
        self._slips = self._shared = 0
        self._backward_frames = self._backward_length = 0

    def place(self, frame: Frame, position: int) -> Placement:
        """`position` counts the samples that the stream has been given, received or lost."""
        last, self._last = self._last, frame
        self._digests.append(hash(last))
        timestamp, length, _ = frame
        if timestamp - position == self._origin and not self._hole and self._former_origin is None:
            self._least_lag = self._slips = self._backward_frames = self._backward_length = 0
            placement = _IN_ORDER
        else:
            self._check_direction(frame, last)
            placement = self._place_irregular(frame, last, position)
        if placement.repeated < length:
            if self._shared and _step(timestamp, self._newest[0]) == self._newest[1]:
                self._shared = 0  # The clock is exact, so what shared a timestamp did repeat.
            self._newest, self._end = frame, position + placement.missing + length - placement.repeated
        return placement

    def _place_irregular(self, frame: Frame, last: Frame, position: int) -> Placement:
        timestamp, length, _ = frame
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
            return self._behind(frame, position, -step)
        self._hole = range(position, position + step if step > self._max_overtake else position)
        self._late_in_hole = None
        self._least_lag = self._slips = 0
        if step < min(length / 2, self._newest[1] / 2, self._rate * _MIN_LOSS_MS / 1000):
            return self._behind(frame, position, 0)  # It still counts toward the next hole.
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

    def _behind(self, frame: Frame, position: int, lag: int) -> Placement:
        """A frame stamped `lag` before `position` is late, or repeats, or is new audio under an imprecise clock."""
        timestamp, length, content = frame
        newest_timestamp, newest_length, newest_content = self._newest
        advance = _step(timestamp, newest_timestamp)
        if advance < 0:
            return self._late(timestamp, position, lag)
        concealed_meanwhile = position != self._end
        if advance < newest_length:
            overlapped = newest_content[len(newest_content) * advance // newest_length :]
            repeats = overlapped[: len(content)] == content[: len(overlapped)]
            if not repeats and not advance:  # A copy that was decoded again differs from the first.
                self._shared += 1
                repeats, concealed_meanwhile = self._shared < _MAX_SHARED, False
            if repeats:
                return Placement(0, lag if position != self._end else newest_length - advance)
        if concealed_meanwhile:
            return Placement(0, lag)
        if lag * 1000 <= _MAX_LAG_MS * self._rate:
            self._slips = 0
        elif advance < (1 - _MAX_DRIFT) * newest_length:
            self._slips += 1
        if self._slips >= _MAX_SLIPS:
            raise InputError(
                f"the timestamps advance by {advance} for packets of {length}; they must count {self._rate} a second"
            )
        self._follow_drift(position, lag)
        return _IN_ORDER

    def _follow_drift(self, position: int, lag: int) -> None:
        """A lag that lasts a second is no jitter, and would hide a loss of its own length."""
        assert self._origin is not None
        self._least_lag = min(self._least_lag, lag)
        if position - self._lag_since >= self._rate:
            drift = min(self._least_lag, int(_MAX_DRIFT * self._rate))
            self._origin -= drift
            self._least_lag, self._lag_since = lag - drift, position

    def _check_direction(self, frame: Frame, last: Frame) -> None:
        """No network turns more than a second of frames around, and each would be dropped as late."""
        step = _step(frame[0], last[0])
        if step > 0:
            self._backward_frames = self._backward_length = 0
        elif step < 0 and hash(frame) not in self._digests:
            self._backward_frames += 1
            self._backward_length += frame[1]
            if self._backward_frames >= _MIN_BACKWARD_FRAMES and self._backward_length > MAX_LATE_SECONDS * self._rate:
                raise InputError(f"the timestamps run backwards; they must count {self._rate} a second, upwards")


def _step(timestamp: int, expected: int) -> int:
    return (timestamp - expected + _WRAP // 2) % _WRAP - _WRAP // 2
