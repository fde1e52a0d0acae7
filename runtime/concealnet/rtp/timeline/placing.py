"""Weighs each packet's sequence number, timestamp and arrival against each other."""

import math
from dataclasses import replace

from ..codecs.codec import Codec
from ..packet import Packet, sequence_step, timestamp_step
from .clock import MAX_VOUCHED_SECONDS, ArrivalClock
from .history import HISTORY_PACKETS, History
from .placed import EPSILON_SECONDS, MAX_JITTER_SECONDS, NEARBY_PACKETS, ROUNDING_SHARE, USUAL_PACKET_SECONDS, Placed
from .probation import Held, Probation

_MAX_MISORDER = 100  # RFC 3550, A.1
_MAX_PACKETS_A_SECOND = 200
_MAX_PACKET_SECONDS = 0.2
_MAX_SHORT_PACKETS = 2  # in a row: ffmpeg and GStreamer send the rest of each buffer as a packet of its own
_LOSS_SLACK_SECONDS, _PAUSE_SLACK_SECONDS = 0.05, 0.005  # loss has the sequence numbers on its side
_RESTART_WAIT_SECONDS = 0.015  # packets closer than this may be a burst, out of order
_OVERTAKEN_WAIT_SECONDS = 0.07  # for the next packet over a slower route, if some of those are lost
_LIKELY_OVERTAKEN_SECONDS, _MAX_OVERTAKEN_SECONDS = 0.6, 2
_MIN_FAST_SECONDS = 0.08  # of audio, before its pace means anything
# Timestamps that count bytes state short pauses between all packets, and twice the time that has passed or more.
_MIN_UNCHECKED_PAUSE_SECONDS, _MAX_UNCHECKED_EXCESS = 0.15, 1.3


class Timeline:
    """Takes packets in the order of arrival. Each is placed, or else counted in `duplicates` or `strays`."""

    def __init__(self) -> None:
        self.received = 0
        self._newest: Placed | None = None
        self._audio: Placed | None = None  # the newest with a codec
        self._clock: ArrivalClock | None = None
        self._history, self._probation = History(), Probation()
        self._lowest = self._sender = 0
        self._last_signal = -math.inf
        self._is_duration_guessed = False
        self._timestamps_work: bool | None = None  # whether they last advanced by the audio's length; None at first

    @property
    def duplicates(self) -> int:
        return self._probation.duplicates

    @property
    def strays(self) -> int:
        return self._probation.strays

    @property
    def lost(self) -> int:
        """Expected less received. As in RFC 3550, late packets are received, and duplicates can make this negative."""
        expected = self._newest.number - self._lowest + 1 if self._newest else 0
        return expected - (self.received - self.strays)

    def add(self, packet: Packet, codec: Codec | None) -> list[Placed]:
        """What can now be played: nothing for a duplicate or a stray, and several packets at a restart."""
        self.received += 1
        last, clock = self._newest, self._clock
        if not (
            last
            and clock
            and codec
            and codec is last.codec
            and packet.sequence == last.packet.sequence + 1
            and (packet.timestamp - last.packet.timestamp) / codec.ticks_a_second == last.duration
            and not self._probation.held
            and codec.count_samples
            and (samples := codec.count_samples(packet.payload))
        ):
            return self._admit(packet, codec)
        # Nearly every packet is the one expected. `_admit` would place it alike, but far more slowly.
        position, duration = last.position + last.duration, samples / codec.sample_rate
        placed = Placed(last.number + 1, position, duration, packet, codec, self._sender, is_expected=True)
        self._newest = self._audio = placed
        self._timestamps_work, self._is_duration_guessed = True, False
        self._history.add(placed)
        clock.update(packet.arrival_seconds, position)
        return [placed]

    def add_from_new_sender(self, packet: Packet, codec: Codec | None) -> list[Placed]:
        """Its audio goes straight after the last sender's."""
        self.received += 1
        self._sender += 1
        self._probation.held.clear()
        self._clock, self._timestamps_work = None, None
        return [self._append(packet, codec, self._duration(packet, codec), 1, 0.0, starts_run=True)]

    def _admit(self, packet: Packet, codec: Codec | None) -> list[Placed]:
        if placed := self._place(packet, codec):
            return [placed, *self._probation.retry(packet, self._place)] if self._probation.held else [placed]
        probation, audio, clock = self._probation, self._audio, self._clock
        is_duplicate, wait = self._is_duplicate(packet), _RESTART_WAIT_SECONDS
        if not probation.add(Held(packet, codec, is_duplicate)):
            return []
        if audio and clock and not is_duplicate and (hole := self._claimed_loss(probation.in_order()[0])):
            # There was no time for this hole. A quicker route would explain that, and so would a fast sender.
            if probation.has_overtaken and hole <= _MAX_OVERTAKEN_SECONDS:
                return self._resume(hole)
            if not clock.is_steady and (fast_seconds := probation.fast_seconds(audio.duration)):
                is_proven = fast_seconds >= _MIN_FAST_SECONDS or probation.is_new_run(math.inf)
                return self._resume(hole) if is_proven else []
            wait = _OVERTAKEN_WAIT_SECONDS if hole <= _LIKELY_OVERTAKEN_SECONDS else wait
        return self._resume() if probation.is_new_run(wait) else []

    def _claimed_loss(self, held: Held) -> float | None:
        """The hole before a packet, by its two counters alone."""
        audio, newest = self._audio, self._newest
        if not (audio and newest and held.codec):
            return None
        missing = sequence_step(newest.packet, held.packet) - 1
        may_follow_stray = audio.number == 0 and missing > NEARBY_PACKETS
        if missing <= 0 or may_follow_stray:
            return None
        stated = _seconds_between(audio, held.packet) - audio.duration
        return self._loss(missing, audio.duration, stated, MAX_VOUCHED_SECONDS)

    def _resume(self, lost_seconds: float = 0) -> list[Placed]:
        """Places the held packets: after a loss, or else as a new run."""
        (packet, codec, _), *rest = self._probation.release()
        if lost_seconds and self._newest:
            step, hole = sequence_step(self._newest.packet, packet), lost_seconds
        else:
            step, hole = 1, self._pause_before(packet) if codec and self._timestamps_work else 0.0
        placed = self._append(packet, codec, self._duration(packet, codec), step, hole, starts_run=not lost_seconds)
        return [placed, *(later for each in rest for later in self._admit(each.packet, each.codec))]

    def _place(self, packet: Packet, codec: Codec | None) -> Placed | None:
        newest = self._newest
        if newest is None:
            return self._append(packet, codec, self._duration(packet, codec), 1, 0.0)
        step = sequence_step(newest.packet, packet)
        if step <= 0:
            if self._is_duplicate(packet):
                return None
            number = newest.number + step
            if number not in self._history and (placed := self._put_back(packet, codec, number, newest)):
                return placed
        return self._advance(packet, codec, step, newest)

    def _is_duplicate(self, packet: Packet) -> bool:
        newest = self._newest
        return newest is not None and self._history.repeats(
            newest.number + sequence_step(newest.packet, packet), packet
        )

    def _advance(self, packet: Packet, codec: Codec | None, step: int, newest: Placed) -> Placed | None:
        """Places a packet after the newest, unless its witnesses disagree."""
        audio, clock = self._audio, self._clock
        if codec is None or audio is None or clock is None:
            elapsed = max(packet.arrival_seconds - newest.packet.arrival_seconds, 0)
            fits = 0 < step <= _MAX_MISORDER + elapsed * _MAX_PACKETS_A_SECOND
            return self._append(packet, codec, self._duration(packet, codec), step, 0.0) if fits else None

        elapsed = _seconds_between(audio, packet)
        if self._is_duration_guessed and step == 1 and 0 < elapsed <= _MAX_PACKET_SECONDS:
            audio = self._audio = replace(audio, duration=elapsed)
        duration, stated = self._duration(packet, codec), elapsed - audio.duration
        if abs(stated) <= ROUNDING_SHARE * audio.duration:
            if step == 1:
                self._timestamps_work = True
                return self._append(packet, codec, duration, 1, 0.0)
            may_lack_short_packet = 0 < step - 1 <= _MAX_SHORT_PACKETS and stated > EPSILON_SECONDS
            if self._timestamps_work is not False and not may_lack_short_packet:
                # No audio is missing: DTMF beside it was lost, or the numbering jumped.
                self._timestamps_work = True
                beside_signals = step > 0 and newest.number + step - self._last_signal <= NEARBY_PACKETS
                return self._append(packet, codec, duration, step if beside_signals else 1, 0.0, not beside_signals)
        if step == 0 and newest.starts_run and (pause := self._pause_before(packet)):  # The numbering stands still.
            missing = round(pause / duration)
            is_loss = missing <= NEARBY_PACKETS and not packet.marker
            return self._append(packet, codec, duration, 1 + missing * is_loss, pause, starts_run=True)
        if step <= 0:
            return None
        if step == 1:
            pause = self._pause_before(packet)
            self._timestamps_work = self._timestamps_work if pause else False
            return self._append(packet, codec, duration, 1, pause)
        arrival, missing, shorter = packet.arrival_seconds, step - 1, min(duration, audio.duration)
        hole = self._loss(
            missing, shorter, stated, clock.room(arrival, audio.end, _LOSS_SLACK_SECONDS, is_vouched=True)
        )
        may_have_jumped_in_gap = hole is None and self._timestamps_work and missing <= NEARBY_PACKETS
        if may_have_jumped_in_gap and missing * shorter / 2 <= clock.lateness(arrival, audio.end) <= MAX_JITTER_SECONDS:
            hole = missing * shorter
        return None if hole is None else self._append(packet, codec, duration, step, hole)

    def _pause_before(self, packet: Packet) -> float:
        """The pause that the timestamps state, if there was time for it, or else none."""
        audio, arrival = self._audio, packet.arrival_seconds
        if audio is None or self._clock is None:
            return 0.0
        stated, waited = _seconds_between(audio, packet) - audio.duration, arrival - audio.packet.arrival_seconds
        if not self._timestamps_work and not _MIN_UNCHECKED_PAUSE_SECONDS <= stated <= waited * _MAX_UNCHECKED_EXCESS:
            return 0.0
        is_announced = self._last_signal > audio.number or (packet.marker and not audio.packet.marker)
        room = self._clock.room(arrival, audio.end, _PAUSE_SLACK_SECONDS, is_announced)
        return stated if ROUNDING_SHARE * audio.duration < stated <= room else 0.0

    def _loss(self, missing: int, duration: float, stated: float, room: float) -> float | None:
        """The length of the hole where `missing` numbers are skipped. None if they cannot have been lost."""
        counted = missing * duration
        if not self._timestamps_work:
            return counted if counted <= room else None
        least = max(counted / 2 - duration, 0)  # The lost packets may have been shorter than these.
        return stated if least < stated <= room else None

    def _put_back(self, packet: Packet, codec: Codec | None, number: int, newest: Placed) -> Placed | None:
        """Gives a reordered packet the place that was left for it, if it belongs there."""
        if self._probation.is_continued_by(packet) or number <= newest.number - HISTORY_PACKETS:
            return None
        audio, clock, duration = self._audio, self._clock, self._duration(packet, codec)
        position: float | None = newest.position
        if codec and audio and number > audio.number:  # Only DTMF or comfort noise has overtaken it.
            position = audio.end + self._pause_before(packet)
        elif codec:
            clock_rate = codec.ticks_a_second if self._timestamps_work else None
            position = self._history.position_for(packet, number, duration, clock_rate, newest.number)
        if position is None:
            return None
        lateness = clock.lateness(packet.arrival_seconds, position) if codec and clock else 0
        if number < self._lowest and 2 * MAX_JITTER_SECONDS < lateness < math.inf:  # The call began long ago.
            return None
        self._lowest = min(self._lowest, number)
        return self._remember(Placed(number, position, duration, packet, codec, self._sender))

    def _duration(self, packet: Packet, codec: Codec | None) -> float:
        """A decoder that cannot tell a payload's length is taken to repeat the last one."""
        if codec is None:
            return 0.0
        samples = codec.samples_in(packet.payload)
        self._is_duration_guessed = not samples
        if samples:
            return samples / codec.sample_rate
        return self._audio.duration if self._audio else USUAL_PACKET_SECONDS

    def _append(
        self, packet: Packet, codec: Codec | None, duration: float, step: int, hole: float, starts_run: bool = False
    ) -> Placed:
        number = self._newest.number + step if self._newest else 0
        audio = self._audio
        position = audio.position + audio.duration + hole if audio else 0.0
        self._newest = Placed(number, position, duration, packet, codec, self._sender, starts_run)
        return self._remember(self._newest)

    def _remember(self, placed: Placed) -> Placed:
        number = placed.number
        self._history.add(placed)
        if placed.codec is None:
            self._last_signal = max(self._last_signal, number)
            return placed
        if self._audio is None or number > self._audio.number:
            self._audio = placed
        if self._clock is None:
            self._clock = ArrivalClock(placed)
        self._clock.update(placed.packet.arrival_seconds, placed.position)
        return placed


def _seconds_between(earlier: Placed, later: Packet) -> float:
    assert earlier.codec
    return timestamp_step(earlier.packet, later) / earlier.codec.ticks_a_second
