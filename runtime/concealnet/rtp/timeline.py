"""Places a sender's packets in time, for live playing and for recordings alike.

A packet has a sequence number, a timestamp and a time of arrival. Senders get the first two wrong after a hold, a
transfer or a restart, and the network only ever delays the third. So a hole is believed only if there was time for it,
and a packet that fits nowhere waits for the next one to show whether it is a stray or the start of a new run.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from .codecs import Codec
from .packet import Packet, sequence_step, timestamp_step

HISTORY_PACKETS = 512  # how far out of order a packet can be put back, or known as a duplicate
MAX_MISORDER = 100  # RFC 3550, A.1
_NEARBY_PACKETS = 10
_MAX_PACKETS_A_SECOND = 200
_USUAL_PACKET_SECONDS, _MAX_PACKET_SECONDS = 0.02, 0.2
ROUNDING_SHARE = 0.4  # of a packet: senders that resample, or stamp by a wall clock, are off by less
_MAX_GROWTH = 4  # how much longer than their neighbours lost packets may have been
EPSILON_SECONDS = 1e-6  # less than a sample, and more than floats round by
_MAX_JITTER_SECONDS = 0.3
_LOSS_SLACK_SECONDS, _PAUSE_SLACK_SECONDS = 0.05, 0.005  # loss has the sequence numbers on its side
_MIN_UNCHECKED_PAUSE_SECONDS = 0.15  # timestamps that count bytes make shorter false pauses
_MAX_UNCHECKED_EXCESS = 1.3  # and state twice the time that has passed, or more
_MIN_RESTART_SECONDS = 0.015  # packets closer than this may be a burst, out of order
_REPLAY_SECONDS = 0.5  # nothing but duplicates for this long is a sender that plays its file again
_MAX_DUPLICATES_BEFORE_REPLAY = 25  # with more, the network is copying the whole stream


class Placed(NamedTuple):
    """Times are in seconds of the sender's audio. A packet without a codec is DTMF, comfort noise or the like."""

    number: int  # like the sequence number, but it never wraps, jumps or restarts
    position: float
    duration: float
    packet: Packet
    codec: Codec | None
    sender: int  # counts the changes of sender
    starts_run: bool = False  # only arrival times can say how long before it the last run ended

    @property
    def end(self) -> float:
        return self.position + self.duration

    @property
    def transit(self) -> float:
        """The network's delay, plus an unknown constant."""
        return self.packet.arrival_seconds - self.position


class Hole(NamedTuple):
    """The time between two packets, in seconds and in order."""

    lost_before: float
    pause: float
    lost_after: float


def split_hole(previous: Placed, current: Placed, signals: Sequence[int], in_dtx: bool) -> Hole:
    """Tells loss from the sender's own silence. `signals` are the numbers of the packets without audio in between."""
    hole = current.position - previous.end
    missing = current.number - previous.number - 1 - len(signals)
    if hole <= (EPSILON_SECONDS if missing else ROUNDING_SHARE * previous.duration):
        return Hole(0.0, 0.0, 0.0)
    is_announced = bool(signals) or current.packet.marker or in_dtx
    longest = max(previous.duration, current.duration)
    longest = longest * (1 + ROUNDING_SHARE) if is_announced else _MAX_GROWTH * max(longest, _USUAL_PACKET_SECONDS)
    if hole <= missing * longest:
        return Hole(0.0, 0.0, hole)
    before = 0 if in_dtx else min(signals) - previous.number - 1 if signals else missing
    after = current.number - max(signals) - 1 if signals else missing - before
    lost_before = before * previous.duration
    # A marker starts a talkspurt, so what was lost just before it was not speech.
    lost_after = 0.0 if current.packet.marker else after * current.duration
    return Hole(lost_before, hole - lost_before - lost_after, lost_after)


class _Seen(NamedTuple):
    number: int
    timestamp: int
    digest: int
    position: float
    duration: float


class _Held(NamedTuple):
    packet: Packet
    codec: Codec | None
    is_duplicate: bool


class ArrivalClock:
    """Says whether there was time for a hole: no packet can be much quicker than the quickest of late."""

    _WINDOW_SECONDS = 1
    _MIN_AUDIO_SECONDS = 0.1  # before a sender's pace is judged
    _MIN_PACE = 0.8
    _MAX_EARLY_SECONDS = 1
    _MAX_UNPACED_HOLE_SECONDS = 60

    def __init__(self, first: Placed) -> None:
        self._started = self._window_start = first.packet.arrival_seconds
        self._quickest = self._quickest_before = first.transit
        self._audio_seconds = 0.0

    def update(self, arrival: float, position: float, duration: float) -> None:
        self._audio_seconds += duration
        transit = arrival - position
        if arrival - self._window_start > self._WINDOW_SECONDS:
            self._window_start, self._quickest_before, self._quickest = arrival, self._quickest, transit
        elif transit < self._quickest:
            self._quickest = transit

    def lateness(self, arrival: float, position: float) -> float:
        """Infinite where arrivals say nothing: a sender faster than real time, or a capture with made-up times."""
        if self._audio_seconds > max(self._MIN_AUDIO_SECONDS, (arrival - self._started) / self._MIN_PACE):
            return math.inf
        return arrival - position - min(self._quickest, self._quickest_before)

    def allows(self, hole: float, lateness: float) -> bool:
        """Whether a packet that would be `lateness` late without the hole is better explained with it."""
        if lateness == math.inf:
            return hole <= self._MAX_UNPACED_HOLE_SECONDS
        return lateness >= max(hole / 2, hole - self._MAX_EARLY_SECONDS)


class Timeline:
    """Takes packets in the order of arrival. Each is placed, or else counted in `duplicates` or `strays`."""

    def __init__(self) -> None:
        self.received = self.duplicates = self.strays = 0
        self._newest: Placed | None = None
        self._audio: Placed | None = None  # the newest with a codec
        self._clock: ArrivalClock | None = None
        self._seen: list[_Seen | None] = [None] * HISTORY_PACKETS
        self._lowest = self._sender = 0
        self._last_signal = -math.inf
        self._is_duration_guessed = False
        self._timestamps_work = False  # they advanced by the audio's length, when that was last seen
        self._held: deque[_Held] = deque(maxlen=HISTORY_PACKETS)
        self._held_in_a_row = 0

    @property
    def lost(self) -> int:
        """Expected less received. As in RFC 3550, late packets are received, and duplicates can make this negative."""
        expected = self._newest.number - self._lowest + 1 if self._newest else 0
        return expected - (self.received - self.strays)

    def add(self, packet: Packet, codec: Codec | None) -> list[Placed]:
        """What can now be played: nothing for a duplicate or a stray, and several packets at a restart."""
        self.received += 1
        return self._admit(packet, codec)

    def add_from_new_sender(self, packet: Packet, codec: Codec | None) -> list[Placed]:
        """Its audio goes straight after the last sender's."""
        self.received += 1
        self._sender += 1
        self._held.clear()
        self._clock, self._timestamps_work, self._held_in_a_row = None, False, 0
        return [self._append(packet, codec, self._duration(packet, codec), 1, 0.0, starts_run=True)]

    def _admit(self, packet: Packet, codec: Codec | None) -> list[Placed]:
        placed = self._place(packet, codec)
        if placed is None:
            return self._hold(_Held(packet, codec, self._is_duplicate(packet)))
        return [placed, *self._retry_held(packet)] if self._held else [placed]

    def _place(self, packet: Packet, codec: Codec | None) -> Placed | None:
        newest = self._newest
        if newest is None:
            return self._append(packet, codec, self._duration(packet, codec), 1, 0.0)
        step = sequence_step(newest.packet, packet)
        if step <= 0:
            if self._is_duplicate(packet):
                return None
            number = newest.number + step
            if not self._recall(number) and (placed := self._put_back(packet, codec, number, newest)):
                return placed
        return self._advance(packet, codec, step, newest)

    def _is_duplicate(self, packet: Packet) -> bool:
        newest = self._newest
        seen = newest and self._recall(newest.number + sequence_step(newest.packet, packet))
        return seen is not None and (seen.timestamp, seen.digest) == (packet.timestamp, hash(packet.payload))

    def _advance(self, packet: Packet, codec: Codec | None, step: int, newest: Placed) -> Placed | None:
        """Places a packet after the newest, unless its witnesses disagree."""
        audio, clock = self._audio, self._clock
        if codec is None or audio is None or clock is None:
            elapsed = max(packet.arrival_seconds - newest.packet.arrival_seconds, 0)
            fits = 0 < step <= MAX_MISORDER + elapsed * _MAX_PACKETS_A_SECOND
            return self._append(packet, codec, self._duration(packet, codec), step, 0.0) if fits else None

        elapsed = _seconds_between(audio, packet)
        if self._is_duration_guessed and step == 1 and 0 < elapsed <= _MAX_PACKET_SECONDS:
            audio = self._audio = audio._replace(duration=elapsed)
        duration, stated = self._duration(packet, codec), elapsed - audio.duration
        if abs(stated) <= ROUNDING_SHARE * audio.duration:
            if step == 1:
                self._timestamps_work = True
                return self._append(packet, codec, duration, 1, 0.0)
            may_lack_short_packet = 1 < step <= 3 and stated > EPSILON_SECONDS
            if self._timestamps_work and not may_lack_short_packet:
                # No audio is missing: DTMF beside it was lost, or the numbering jumped.
                beside_signals = step > 0 and newest.number + step - self._last_signal <= _NEARBY_PACKETS
                return self._append(packet, codec, duration, step if beside_signals else 1, 0.0, not beside_signals)
        if step <= 0:
            return None
        if step == 1:
            pause = self._pause(packet, stated)
            self._timestamps_work &= bool(pause)
            return self._append(packet, codec, duration, 1, pause)
        lateness = clock.lateness(packet.arrival_seconds, audio.end)
        hole = self._loss(step - 1, min(duration, audio.duration), stated, lateness, clock)
        return None if hole is None else self._append(packet, codec, duration, step, hole)

    def _pause(self, packet: Packet, stated: float) -> float:
        """The pause that the timestamps state, if there was time for it, or else none."""
        if self._audio is None or self._clock is None or stated <= 0:
            return 0.0
        lateness = self._clock.lateness(packet.arrival_seconds, self._audio.end)
        waited = packet.arrival_seconds - self._audio.packet.arrival_seconds if lateness < math.inf else lateness
        if not self._timestamps_work and not _MIN_UNCHECKED_PAUSE_SECONDS <= stated <= waited * _MAX_UNCHECKED_EXCESS:
            return 0.0
        return stated if self._clock.allows(stated, lateness + _PAUSE_SLACK_SECONDS) else 0.0

    def _loss(self, missing: int, duration: float, stated: float, lateness: float, clock: ArrivalClock) -> float | None:
        """The length of the hole where `missing` numbers are skipped. None if they cannot have been lost."""
        counted = missing * duration
        if not self._timestamps_work:
            return counted if clock.allows(counted, lateness + _LOSS_SLACK_SECONDS) else None
        least = max(counted / 2 - duration, 0)  # The lost packets may have been shorter than these.
        if stated > least and clock.allows(stated, lateness + _LOSS_SLACK_SECONDS):
            return stated
        timestamp_jumped_in_gap = missing <= _NEARBY_PACKETS and counted / 2 <= lateness <= _MAX_JITTER_SECONDS
        return counted if timestamp_jumped_in_gap else None

    def _put_back(self, packet: Packet, codec: Codec | None, number: int, newest: Placed) -> Placed | None:
        """Places a reordered packet between its neighbours, if it belongs there."""
        held = self._held[-1] if self._held_in_a_row else None
        continues_held = held and not held.is_duplicate and sequence_step(held.packet, packet) == 1
        if continues_held or number <= newest.number - HISTORY_PACKETS:
            return None
        audio, duration = self._audio, self._duration(packet, codec)
        position: float | None = newest.position
        if codec and audio and number > audio.number:  # Only DTMF or comfort noise has overtaken it.
            stated = _seconds_between(audio, packet) - audio.duration
            position = audio.end + (self._pause(packet, stated) if stated > ROUNDING_SHARE * audio.duration else 0)
        elif codec and audio:
            position = self._position_between(packet, number, duration, codec.ticks_a_second, newest.number)
        if position is None:
            return None
        self._lowest = min(self._lowest, number)
        return self._remember(Placed(number, position, duration, packet, codec, self._sender))

    def _position_between(self, packet: Packet, number: int, duration: float, rate: int, highest: int) -> float | None:
        earlier = self._nearest_audio(range(number - 1, max(highest - HISTORY_PACKETS, self._lowest - 1), -1))
        later = self._nearest_audio(range(number + 1, highest + 1))
        if later is None or self._clock is None:
            return None
        latest = later.position - duration
        earliest = earlier.position + earlier.duration if earlier else -math.inf
        neighbours = [each for each in (earlier, later) if each]
        stated = [each.position + _ticks_since(each.timestamp, packet) / rate for each in neighbours]
        rounding = ROUNDING_SHARE * duration
        agreed = [each for each in stated if earliest - rounding <= each <= latest + rounding]
        counted = later.position - (later.number - number) * duration
        if self._timestamps_work and not agreed and later.number - number > _NEARBY_PACKETS:
            return None
        position = max(min(agreed[0] if agreed and self._timestamps_work else counted, latest), earliest)
        if number < self._lowest:  # Only a packet that the first one overtook.
            is_stale = 2 * _MAX_JITTER_SECONDS < self._clock.lateness(packet.arrival_seconds, position) < math.inf
            return None if is_stale or later.position - position > _MAX_JITTER_SECONDS else position
        return position

    def _nearest_audio(self, numbers: range) -> _Seen | None:
        return next((seen for seen in map(self._recall, numbers) if seen and seen.duration), None)

    def _recall(self, number: int) -> _Seen | None:
        seen = self._seen[number % HISTORY_PACKETS]
        return seen if seen and seen.number == number else None

    def _duration(self, packet: Packet, codec: Codec | None) -> float:
        """A decoder that cannot tell a payload's length is taken to repeat the last one."""
        if codec is None:
            return 0.0
        samples = codec.samples_in(packet.payload)
        self._is_duration_guessed = not samples
        if samples:
            return samples / codec.sample_rate
        return self._audio.duration if self._audio else _USUAL_PACKET_SECONDS

    def _append(
        self, packet: Packet, codec: Codec | None, duration: float, step: int, hole: float, starts_run: bool = False
    ) -> Placed:
        number = self._newest.number + step if self._newest else 0
        audio = self._audio
        position = audio.position + audio.duration + hole if audio else 0.0
        self._newest = Placed(number, position, duration, packet, codec, self._sender, starts_run)
        return self._remember(self._newest)

    def _remember(self, placed: Placed) -> Placed:
        number, position, duration, packet, codec, _, _ = placed
        self._seen[number % HISTORY_PACKETS] = _Seen(number, packet.timestamp, hash(packet.payload), position, duration)
        if codec is None:
            self._last_signal = max(self._last_signal, number)
            return placed
        if self._audio is None or number > self._audio.number:
            self._audio = placed
        if self._clock is None:
            self._clock = ArrivalClock(placed)
        self._clock.update(packet.arrival_seconds, position, duration)
        return placed

    def _hold(self, new: _Held) -> list[Placed]:
        """Counts a packet that fits nowhere, and starts a new run once such packets go on from each other."""
        held, packet = self._held, new.packet
        step = sequence_step(held[-1].packet, packet) if held else 0
        if abs(step) > 2 * _NEARBY_PACKETS:
            held.clear()
        self._held_in_a_row = min(self._held_in_a_row, len(held), HISTORY_PACKETS - 1) + 1
        held.append(new)
        self.duplicates += new.is_duplicate
        self.strays += not new.is_duplicate
        if not step or not self._is_new_run(new):
            return []
        first, *rest = sorted(self._take_held(), key=lambda each: sequence_step(packet, each.packet))
        audio, pause = self._audio, 0.0
        if audio and first.codec and self._timestamps_work:
            pause = self._pause(first.packet, _seconds_between(audio, first.packet) - audio.duration)
        duration = self._duration(first.packet, first.codec)
        return [self._append(first.packet, first.codec, duration, 1, pause, starts_run=True), *self._readmit(rest)]

    def _is_new_run(self, last: _Held) -> bool:
        in_a_row = self._held_in_a_row
        seconds = last.packet.arrival_seconds - self._held[-in_a_row].packet.arrival_seconds
        if not last.is_duplicate:
            return seconds >= _MIN_RESTART_SECONDS or in_a_row > _NEARBY_PACKETS
        is_usual = self.duplicates - in_a_row > _MAX_DUPLICATES_BEFORE_REPLAY
        return seconds >= _REPLAY_SECONDS and in_a_row > _NEARBY_PACKETS and not is_usual

    def _retry_held(self, fitting: Packet) -> list[Placed]:
        """The run goes on. Packets that may only have overtaken `fitting` get another try."""
        since = fitting.arrival_seconds - _MAX_JITTER_SECONDS
        recent = [each for each in self._held if not each.is_duplicate and each.packet.arrival_seconds > since]
        self._held.clear()
        self._held_in_a_row = 0
        placed = []
        for each in sorted(recent[-2 * _NEARBY_PACKETS :], key=lambda each: sequence_step(fitting, each.packet)):
            if found := self._place(each.packet, each.codec):
                placed.append(found)
            else:
                self._held.append(each)
        self.strays -= len(placed)
        return placed

    def _take_held(self) -> list[_Held]:
        held, self._held_in_a_row = list(self._held), 0
        self._held.clear()
        duplicates = sum(each.is_duplicate for each in held)
        self.duplicates -= duplicates
        self.strays -= len(held) - duplicates
        return held

    def _readmit(self, held: list[_Held]) -> list[Placed]:
        return [placed for each in held for placed in self._admit(each.packet, each.codec)]


def _seconds_between(earlier: Placed, later: Packet) -> float:
    assert earlier.codec
    return timestamp_step(earlier.packet, later) / earlier.codec.ticks_a_second


def _ticks_since(timestamp: int, packet: Packet) -> int:
    return timestamp_step(packet._replace(timestamp=timestamp), packet)
