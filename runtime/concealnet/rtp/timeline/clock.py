"""What arrival times can say about a sender's claims."""

import math

from .placed import Placed

_MIN_PACE = 0.8  # seconds of real time for a second of audio; a sender below it is fast
_MAX_PACE = 2.0  # so that one long wait does not hide a fast sender
_PACE_SMOOTHING = 0.35  # for each packet
_FAST_LEAD_SECONDS = 0.1  # a smaller gain on real time may be jitter
_GAIN_SECONDS = 0.04
_STEADY_SECONDS = 1  # of audio that gained nothing on real time
_WINDOW_SECONDS = 1
_MAX_EARLY_SECONDS = 1
_LEAST_PACE = 0.01  # so that a hiccup in a burst is not time for anything
_MAX_CLAIMED_SECONDS, MAX_VOUCHED_SECONDS = 1, 10


class ArrivalClock:
    """Says whether there was time for a hole: no packet can be much quicker than the quickest of late."""

    def __init__(self, first: Placed) -> None:
        self._arrival, self._position = first.packet.arrival_seconds, first.position  # of the newest packet
        self._first_arrival, self._first_position = self._arrival, self._position
        self._window_end = self._arrival + _WINDOW_SECONDS
        self._quickest = self._quickest_before = self._first_transit = first.transit
        self._lead_transit, self._lead_position = first.transit, first.position  # where it last gained on real time
        self._pace = 1.0

    @property
    def is_steady(self) -> bool:
        """Whether the sender has shown that it keeps to real time."""
        return self._position - self._lead_position >= _STEADY_SECONDS

    def update(self, arrival: float, position: float) -> None:
        if position > self._position:
            pace = (arrival - self._arrival) / (position - self._position)
            self._pace += _PACE_SMOOTHING * ((pace if pace < _MAX_PACE else _MAX_PACE) - self._pace)
            self._arrival, self._position = arrival, position
        transit = arrival - position
        if arrival > self._window_end:
            self._window_end, self._quickest_before, self._quickest = arrival + _WINDOW_SECONDS, self._quickest, transit
        elif transit < self._quickest:
            self._quickest = transit
        if transit < self._lead_transit - _GAIN_SECONDS:
            self._lead_transit, self._lead_position = transit, self._position

    def lateness(self, arrival: float, position: float) -> float:
        """Infinite where arrivals say little: a sender faster than real time, or a capture with made-up times."""
        quickest = min(self._quickest, self._quickest_before)
        is_fast = self._pace < _MIN_PACE and not self.is_steady and self._first_transit - quickest > _FAST_LEAD_SECONDS
        return math.inf if is_fast else arrival - position - quickest

    def room(self, arrival: float, position: float, slack: float, is_vouched: bool) -> float:
        """The longest hole that there was time for, before a packet that would otherwise lie at `position`.

        A fast sender has the time that it waited, at its own pace. It may not wait at all, so it is also taken at its
        word for a short hole, or a longer one that `is_vouched` by skipped numbers or a marker.
        """
        lateness = self.lateness(arrival, position) + slack
        if lateness < math.inf:
            return min(2 * lateness, lateness + _MAX_EARLY_SECONDS)
        pace = (self._arrival - self._first_arrival) / (self._position - self._first_position or math.inf)
        is_timeless = arrival == self._first_arrival
        on_trust = MAX_VOUCHED_SECONDS if is_vouched or is_timeless else _MAX_CLAIMED_SECONDS
        return max(2 * (arrival - self._arrival) / max(pace, _LEAST_PACE), on_trust)
