"""Places timestamped packets on a stream's own timeline, for `Stream.push`."""

from typing import NamedTuple

MAX_LOSS_MS = 500  # a longer hole is a pause: it fades out, and the audio after it is not anticipated
MAX_HOLE_SECONDS = 10
MAX_LATE_SECONDS = 1
_WRAP = 2**32  # of RTP's timestamps


class Placement(NamedTuple):
    missing: int  # samples to conceal before the packet
    repeated: int  # samples at its start whose time has passed


class Timestamps:
    """Remembers which timestamp the stream's first sample would have had."""

    def __init__(self, sample_rate: int) -> None:
        self._earliest, self._latest = -MAX_LATE_SECONDS * sample_rate, MAX_HOLE_SECONDS * sample_rate
        self._origin: int | None = None
        self._former_origin: int | None = None  # for one packet after a restart, in case that was a stray

    def place(self, timestamp: int, position: int) -> Placement:
        """`position` counts the samples that the stream has been given, received or lost."""
        origin, former, self._former_origin = self._origin, self._former_origin, None
        step = None if origin is None else _step(timestamp, origin + position)
        if former is not None and step and abs(_step(timestamp, former + position)) < abs(step):
            self._origin = timestamp - position
        elif step is not None and self._earliest <= step <= self._latest:
            return Placement(max(step, 0), max(-step, 0))
        else:
            self._origin, self._former_origin = timestamp - position, origin
        return Placement(0, 0)


def _step(timestamp: int, expected: int) -> int:
    return (timestamp - expected + _WRAP // 2) % _WRAP - _WRAP // 2
