"""The jitter buffer's decisions: when each packet plays, and what fills the time until then."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from ..dsp.pcm import Pcm
from ..plc.concealer import Concealer
from .buffer import PacketBuffer
from .codecs.concealing import Piece
from .decoder import FADED_SECONDS, StreamDecoder
from .delay import DelayEstimate, median
from .packet import COMFORT_NOISE
from .stretch import WINDOW_SECONDS, TimeStretcher
from .timeline import EPSILON_SECONDS, Hole, Placed, follows

_WHOLE_GAP_SECONDS = 0.2  # the most that is concealed in one piece, with the packet after it
_BREAK_SECONDS = 0.1  # after so long without audio, the delay can be set afresh at no cost
_ROUNDING_SECONDS = 0.001
_SHORT_SECONDS, _EXCESS_SECONDS = 0.015, 0.022  # how far the delay may stray below and above its target
_CAUGHT_UP_SECONDS = 0.005
_WAITS_REMEMBERED = 25
_LEVEL_STRIDE = 6  # packets, while the delay is right; measuring the level of each would add a quarter to the work

Played = tuple[Pcm, bool]  # a `Piece`, or the plain pair that is quicker to make


class Playout:
    """Works in seconds. A packet plays at its position plus an offset that follows the delay estimate's target."""

    def __init__(
        self, model: Concealer, sample_rate: int, first: Placed, now: float, min_delay: float, max_delay: float
    ) -> None:
        self.buffer = PacketBuffer(max_delay)
        self.decoder = StreamDecoder(model, first, sample_rate)
        self._sample_rate, self._min_delay, self._max_delay = sample_rate, min_delay, max_delay
        self._delay, self._sender = DelayEstimate(min_delay, max_delay), first.sender
        self._stretcher = TimeStretcher(sample_rate)
        self._origin = now  # of the decoder's seconds; stretching moves it
        self._offset = 0.0
        self._tolerance = _EXCESS_SECONDS  # less while catching up, so that it is done in one go
        self._until_rest = 0  # packets
        self._played_until = now  # when the last packet ended
        self._waits: deque[float] = deque(maxlen=_WAITS_REMEMBERED)

    @property
    def delay_seconds(self) -> float:
        """How long recent packets waited; before the first, how long it should."""
        return max(median(self._waits), 0) if self._waits else self._delay.standing

    def add(self, placed: Placed) -> None:
        if placed.sender != self._sender:
            self._delay, self._sender = DelayEstimate(self._min_delay, self._max_delay), placed.sender
        if placed.codec:
            arrival = placed.packet.arrival_seconds
            self._delay.add(arrival, arrival - placed.position)
        self.buffer.add(placed)

    def render(self, wanted: float) -> Sequence[Played]:
        """What plays next: packets, with any concealment that leads into them, or up to `wanted` seconds of filling."""
        queue, last, now = self.buffer.queue, self.decoder.last, self._origin + self.decoder.seconds
        if not queue:
            return self._fill(wanted, now, last is None or self.decoder.in_dtx or bool(self._signals_due(now)))
        if last and now == self._played_until and follows(last, queue[0]):
            return self._play_on(now)

        filled = now - self._played_until
        hole = self.buffer.hole_after(last, self.decoder.in_dtx) if last else Hole(0, 0, 0)
        wait = self._schedule(now, is_free=last is None or hole.pause > 0 or filled >= _BREAK_SECONDS)
        lead_in = min(hole.lost_after, _WHOLE_GAP_SECONDS)
        if wait > lead_in + _ROUNDING_SECONDS or (wait > EPSILON_SECONDS and not lead_in):
            is_paused = last is None or self.decoder.in_dtx or (hole.pause > 0 and filled >= hole.lost_before)
            return self._fill(min(wanted, wait - lead_in), now, is_paused)
        head = self.buffer.take()
        pieces = self.decoder.decode(head, min(hole.lost_after, FADED_SECONDS), wait, self.buffer.payloads_after(head))
        if pieces:
            self._note_played(head, now + wait)
        return pieces

    def _schedule(self, now: float, is_free: bool) -> float:
        """How long until the first packet in the buffer plays. One that is overdue plays at once, and adds delay."""
        buffer, delay = self.buffer, self._delay
        head = buffer.queue[0]
        if buffer.overflowed:
            buffer.overflowed, self._offset = False, now - head.position
        elif is_free:
            if self.decoder.last is None or not -_SHORT_SECONDS <= self._offset - delay.target <= _EXCESS_SECONDS:
                self._offset = delay.target
            if head.transit > delay.target:  # After a stall the rest is here too; after a hold the buffer must refill.
                self._offset = max(self._offset, buffer.queue[-1].transit + delay.standing)
        return max(head.position + min(self._offset, head.transit + self._max_delay) - now, 0)

    def _play_on(self, now: float) -> list[Played]:
        """Plays the packet that follows without a break, stretched if the delay is wrong."""
        head = self.buffer.take()
        audio = self.decoder.decode_next(head)
        if audio is None:
            return []
        self._note_played(head, now)
        error = self._offset - self._delay.target
        if error > self._tolerance:  # Only audio that is really waiting can be caught up.
            newest = self.buffer.queue[-1] if self.buffer.queue else head
            error = max(min(error, self._offset - newest.transit - self._min_delay), 0)
        if not -_SHORT_SECONDS <= error <= self._tolerance:
            audio = self._stretched(audio, error)
            self._until_rest = 0
        elif self._until_rest:
            self._until_rest -= 1
        else:
            self._stretcher.rest(audio, _LEVEL_STRIDE)
            self._tolerance, self._until_rest = _EXCESS_SECONDS, _LEVEL_STRIDE - 1
        return [(audio, False)]

    def _stretched(self, audio: Pcm, error: float) -> Pcm:
        queue, decoder, window = self.buffer.queue, self.decoder, WINDOW_SECONDS * self._sample_rate
        while len(audio) < window and queue and decoder.last and follows(decoder.last, queue[0]):
            head = self.buffer.take()
            if (more := decoder.decode_next(head)) is None:
                break
            audio = np.concatenate([audio, more])
            self._note_played(head, self._played_until)
        stretched = self._stretcher.stretch(audio, error)
        added = (len(stretched) - len(audio)) / self._sample_rate
        self._tolerance = _CAUGHT_UP_SECONDS if added < 0 else _EXCESS_SECONDS
        self._origin += added
        self._offset += added
        self._played_until = self._origin + decoder.seconds
        return stretched

    def _note_played(self, placed: Placed, start: float) -> None:
        self._offset = start - placed.position
        self._played_until = self._origin + self.decoder.seconds
        self._waits.append(start - placed.packet.arrival_seconds)

    def _signals_due(self, now: float) -> list[Placed]:
        """DTMF and comfort noise that say that the sender has paused. One behind a lost packet waits its turn."""
        if not (signals := self.buffer.signals):
            return []
        next_number, waited_from = self.buffer.taken + 1, now - self._delay.standing
        return [each for each in signals if each.number == next_number or each.packet.arrival_seconds <= waited_from]

    def _fill(self, seconds: float, now: float, is_paused: bool) -> list[Piece]:
        fading = FADED_SECONDS - (now - self._played_until)
        if not is_paused and fading > _ROUNDING_SECONDS:
            return self.decoder.conceal(min(seconds, fading))
        packets = [each.packet for each in self._signals_due(now)]
        levels = [-(each.payload[0] & 0x7F) for each in packets if each.payload_type == COMFORT_NOISE and each.payload]
        return self.decoder.pause(seconds, levels[-1] if levels else None)
