"""What arrival times can say about a sender's claims."""

import math

from .placed import Placed

_WINDOW_SECONDS = 1
_MIN_SENT_SECONDS = 0.1  # before a sender's pace is judged
_MIN_PACE = 0.8  # of real time
_START_JITTER_SECONDS = 0.04  # the first packet may have been this late
_STEADY_SECONDS = 1  # of audio that gained nothing on real time: an opening burst is over
_MAX_SPEED_UP = 4  # a hole that passed faster than this says nothing about the pace: it may be a false one
_MAX_EARLY_SECONDS = 1
_MAX_UNPACED_HOLE_SECONDS = 60


class ArrivalClock:
    """Says whether there was time for a hole: no packet can be much quicker than the quickest of late."""

    def __init__(self, first: Placed) -> None:
        self._started = self._window_start = self._last_arrival = first.packet.arrival_seconds
        self._quickest = self._quickest_before = first.transit
        self._end, self._sent_seconds, self._last_duration = first.position, 0.0, 0.0
        self._lead_transit, self._lead_end = first.transit, first.end  # where the sender last gained on real time

    def update(self, arrival: float, position: float, duration: float) -> None:
        if position + duration > self._end:
            if (hole := position - self._end) > 0:
                hole = min(hole, _MAX_SPEED_UP * max(arrival - self._last_arrival, 0))
            self._sent_seconds += duration + hole
            self._end, self._last_arrival, self._last_duration = position + duration, arrival, duration
        transit = arrival - position
        if transit < self._lead_transit - _START_JITTER_SECONDS:
            self._lead_transit, self._lead_end = transit, self._end
        if arrival - self._window_start > _WINDOW_SECONDS:
            self._window_start, self._quickest_before, self._quickest = arrival, self._quickest, transit
        elif transit < self._quickest:
            self._quickest = transit

    def lateness(self, arrival: float, position: float) -> float:
        """Infinite where arrivals say nothing: a sender faster than real time, or a capture with made-up times."""
        paced_seconds = (self._last_arrival - self._started) / _MIN_PACE + self._last_duration + _START_JITTER_SECONDS
        is_steady = self._end - self._lead_end >= _STEADY_SECONDS
        if not is_steady and self._sent_seconds > max(_MIN_SENT_SECONDS, paced_seconds):
            return math.inf
        return arrival - position - min(self._quickest, self._quickest_before)


def had_time_for(hole: float, lateness: float) -> bool:
    """Whether a packet that would be `lateness` late without the hole is better explained with it."""
    if lateness == math.inf:
        return hole <= _MAX_UNPACED_HOLE_SECONDS
    return lateness >= max(hole / 2, hole - _MAX_EARLY_SECONDS)
