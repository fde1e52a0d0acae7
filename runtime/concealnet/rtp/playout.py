"""Turns one sender's buffered packets into unbroken audio, and steers their delay."""

from typing import NamedTuple

import numpy as np

from ..dsp.pcm import MODEL_RATE, Pcm, store_as_pcm
from ..plc.settings import MERGE_WINDOW_SAMPLES
from ..plc.stream import Stream
from .buffer import JitterBuffer, Queued, Signal
from .codecs import Decoders, mixed_down

ROUNDING_MS = 2  # senders that resample get timestamps wrong by less than this
_FADED_MS = 500  # a concealment is silent by then
_SHORT_MS, _EXCESS_MS = 10, 30  # how far the delay may stray below and above its target
_STEP_MS = 20  # the most that one correction cuts or adds
_BRIDGE_MS = 5
_PATIENCE_MS, _MIN_PATIENCE_MS = 2000, 100  # the wait for a quiet packet, for an error of one step and at the least
_QUIET_POWER = 0.01  # of recent speech
_POWER_HALF_LIFE_MS = 2000
_MAX_NOISE_DBOV = -30  # so that a bad level cannot blast the listener


class Piece(NamedTuple):
    audio: Pcm
    synthesized: bool


class Playout:
    """Works in samples at the stream's rate. A packet plays at its position plus an offset that follows the target."""

    def __init__(self, stream: Stream, now_seconds: float, min_delay_ms: float, max_delay_ms: float) -> None:
        self.sample_rate = stream.sample_rate
        self._max_delay = self._samples(max_delay_ms)
        self.buffer = JitterBuffer(self.sample_rate, self._samples(min_delay_ms), self._max_delay)
        self.undecodable = 0
        self._rounding, self._half_life = self._samples(ROUNDING_MS), self._samples(_POWER_HALF_LIFE_MS)
        self._short, self._excess = self._samples(_SHORT_MS), self._samples(_EXCESS_MS)
        self._stream = stream
        self._decoders = Decoders()
        self._noise = np.random.default_rng(0)
        self._now = self._corrected_at = round(now_seconds * self.sample_rate)
        self._offset = 0
        self._played: Queued | None = None
        self._played_end = 0  # the position after the last sample played
        self._filled = 0  # samples made up since then
        self._longest_packet = 0
        self._speech_power = 0.0
        stream.process(np.empty(0, np.int16))  # Sets the sample type.

    @property
    def delay_seconds(self) -> float:
        """How long a typical packet waits."""
        offset = self._offset if self._played else self.buffer.delay.target
        return max(offset - self.buffer.delay.typical, 0) / self.sample_rate

    @property
    def buffered_seconds(self) -> float:
        """The last packet is not decoded yet, so its length is a guess."""
        last = self._longest_packet or self._samples(_STEP_MS)
        return (max(self.buffer.span, 0) + last) / self.sample_rate if self.buffer.queue else 0.0

    def render(self, wanted: int) -> list[Piece]:
        """What plays next: a packet, with any concealment that leads into it, or up to `wanted` samples of filling."""
        pieces = self._next_pieces(wanted)
        for piece in pieces:
            self._now += len(piece.audio)
        return pieces

    def _samples(self, milliseconds: float) -> int:
        return round(milliseconds * self.sample_rate / 1000)

    def _next_pieces(self, wanted: int) -> list[Piece]:
        if not self.buffer.queue:
            return [self._fill(wanted, self._played is None or bool(self._signals_due()))]
        head = self.buffer.queue[0]
        wait = self._schedule(head)
        if wait and (self._follows_pause(head) or self._filled >= self._samples(_FADED_MS)):
            return [self._fill(min(wanted, wait), paused=True)]
        # Only a gap's end gains from the packet after it. Until the last missing packet is due, it may still come.
        reach = min(MERGE_WINDOW_SAMPLES * self.sample_rate // MODEL_RATE, self._longest_packet)
        if wait > reach:
            return [self._fill(min(wanted, wait - reach), paused=False)]
        self.buffer.take()
        decoded = self._decoders.decode(head.packet.payload_type, head.codec, head.packet.payload)
        if decoded is None:
            self.undecodable += 1
            return []
        return self._play(head, mixed_down(decoded), wait)

    def _schedule(self, head: Queued) -> int:
        """How long until `head` plays. Where there is a hole anyway, the delay is put right at no cost."""
        due_now = self._now - head.position
        in_hole = self._played is None or self._filled or self._offset - due_now > self._rounding
        if self.buffer.overflowed:
            self.buffer.overflowed, self._offset = False, due_now
        elif self._played is None or (in_hole and self._delay_error()):
            self._offset = self.buffer.delay.target
        self._offset = min(self._offset, head.arrival + self._max_delay - head.position)
        if self._offset < due_now or not in_hole:
            self._offset = due_now
        return self._offset - due_now

    def _delay_error(self) -> int:
        """Above 0 where the delay is too long; 0 where it is near enough."""
        error = self._offset - self.buffer.delay.target
        return 0 if -self._short <= error <= self._excess else error

    def _follows_pause(self, head: Queued) -> bool:
        """Whether the hole before `head` is the sender's own silence, rather than loss or delay."""
        if self._played is None:
            return True
        hole = head.position - self._played_end
        signals = sum(signal.number < head.number for signal in self.buffer.signals)
        missing = head.number - self._played.number - 1 - signals
        if hole <= missing * self._longest_packet + self._rounding:
            return False
        return missing <= 0 or bool(self._signals_due())

    def _signals_due(self) -> list[Signal]:
        """DTMF and comfort noise that say that the sender has paused. One behind a lost packet waits its turn."""
        next_number = self._played.number + 1 if self._played else None
        waited_from = self._now - (self._offset - self.buffer.delay.typical)
        return [sign for sign in self.buffer.signals if sign.number == next_number or sign.arrival <= waited_from]

    def _fill(self, length: int, paused: bool) -> Piece:
        fading = self._samples(_FADED_MS) - self._filled
        if not paused and fading > 0:
            piece = Piece(self._stream.conceal(min(length, fading)), True)
        else:
            audio = np.zeros(length, np.int16)
            levels = [signal.noise_dbov for signal in self._signals_due() if signal.noise_dbov is not None]
            if levels:
                store_as_pcm(self._noise.normal(0, 10 ** (min(levels[-1], _MAX_NOISE_DBOV) / 20), length), audio)
            piece = Piece(self._stream.process(audio), False)
        self._filled += len(piece.audio)
        return piece

    def _play(self, head: Queued, audio: Pcm, wait: int) -> list[Piece]:
        self._longest_packet = max(self._longest_packet, len(audio))
        position, end = head.position, head.position + len(audio)
        correction = self._correction(audio)
        if not wait and not self._filled:
            self._offset -= correction
            if correction > 0:
                audio, position = audio[correction:], position + correction
            wait = max(-correction, 0)
            if not wait and self._played and position - self._played_end > self._rounding:
                wait = min(self._samples(_BRIDGE_MS), len(audio))  # Concealment hides the cut.
                audio = audio[wait:]
        self._played = head
        if not wait and not len(audio):
            return []
        self._played_end, self._filled = end, 0
        bridge = [Piece(self._stream.conceal(wait, next_packet=audio), True)] if wait else []
        return [*bridge, Piece(self._stream.process(audio), False)]

    def _correction(self, audio: Pcm) -> int:
        """How many samples to cut from this packet's start or, if negative, to add before it. Best done when quiet."""
        samples = audio.astype(np.float64)
        power = float(samples.dot(samples)) / len(audio)
        self._speech_power = max(power, self._speech_power * 0.5 ** (len(audio) / self._half_life))
        error = self._delay_error()
        if not error:
            self._corrected_at = self._now
            return 0
        step = self._samples(_STEP_MS)
        patience = self._samples(max(_PATIENCE_MS * step / abs(error), _MIN_PATIENCE_MS))
        if power > self._speech_power * _QUIET_POWER and self._now - self._corrected_at < patience:
            return 0
        if error > 0 and not self.buffer.queue:
            return 0
        self._corrected_at = self._now
        return min(step, len(audio)) if error > 0 else max(error, -step)
