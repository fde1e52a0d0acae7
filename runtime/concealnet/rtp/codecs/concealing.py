"""Payloads and losses in, unbroken audio out."""

import operator
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...dsp.pcm import Pcm, check_length, store_as_pcm
from ...errors import InputError
from ...plc.concealer import Concealer
from ...plc.timestamps import Timestamps
from .channels import Channels
from .codec import Codec, Decoder
from .decoding import Decoding
from .redundancy import blocks_by_start, split_blocks

_FUTURE_MS = 40  # of the audio after a gap; the concealer uses no more
_SPLICE_MS = 5  # concealed where audio was cut out
_ESTIMATE_MS = 100  # of a longer gap; an extrapolation knows nothing new after that
_COMFORT_NOISE_MS = 1000  # a sender in DTX refreshes its noise sooner, or has gone
_MAX_NOISE_DBOV = -30  # so that a bad level cannot blast the listener
_RED_PACKETS_AHEAD = 3
_MAX_PACKET_GROWTH = 3  # Lost packets may have been this much longer than the last one.


class Piece(NamedTuple):
    audio: Pcm
    synthesized: bool


class ConcealingDecoder:
    """Decodes one sender's payloads. Recovers what was lost from FEC or RED, and conceals the rest.

    Audio is int16 at `codec.sample_rate`: [samples], or [samples, channels] unless `mono`. Without a model, gaps stay
    silent. Lengths count samples at that rate. Use either `push` or the other methods, from one thread at a time.
    """

    def __init__(self, model: Concealer | None, codec: Codec, mono: bool = True) -> None:
        if not isinstance(model, Concealer | None) or not isinstance(codec, Codec):
            raise TypeError("ConcealingDecoder takes a concealer from concealnet.load(), and then a Codec")
        self.sample_rate = codec.sample_rate
        self.is_paused = False  # the last payload was the codec's own notice of a pause (DTX)
        self._codec = self._current = codec  # the first, and the last payload's
        self._mono = mono
        self._channels = Channels(model, codec.sample_rate, () if mono else (codec.channels,))
        self._decodings: dict[Callable[[], Decoder], Decoding] = {}
        self._decoding = self._decoding_for(codec)
        self._noise: np.random.Generator | None = None
        self._concealed = self._paused = 0  # samples since the last payload
        self._timestamps = Timestamps(codec.ticks_a_second)
        self._last_sequence: int | None = None
        self._pushed_ticks = self._last_samples = 0

    def push(self, payload: bytes, timestamp: int, sequence: int | None = None) -> Pcm:
        """The audio since the last payload: whatever fills the hole before this one, and then its own.

        For apps that put packets in order themselves. `timestamp` is RTP's; with `sequence`, a pause that nothing
        announced is told from loss. What repeats, comes late or cannot be decoded gives no samples. Jumps in the
        timestamps are taken as `Stream.push` takes them.
        """
        payload, rate, clock_rate = bytes(memoryview(payload)), self.sample_rate, self._codec.ticks_a_second
        samples = self._codec.samples_in(payload)
        if self._codec.count_samples and not samples:
            return self.pause(0)
        ticks = (samples or self._last_samples) * clock_rate // rate
        missing, repeated = self._timestamps.place((operator.index(timestamp), ticks, payload), self._pushed_ticks)
        hole = (missing - repeated) * rate // clock_rate
        if hole < -self._last_samples / 2:  # Too little of it is new to play, but its time has passed.
            self._pushed_ticks += max(ticks - repeated, 0)
            return self.pause(0)
        hole = hole if hole > self._last_samples / 4 else 0  # Senders that resample round their timestamps.
        lost = self._lost_in(hole, sequence) if hole else 0
        audio = [self.pause(hole - lost)] if hole > lost else []
        pieces = self.decode(payload, lost, lost)
        audio += [piece.audio for piece in pieces] or [self.conceal(lost)]
        self._pushed_ticks += missing - repeated
        if pieces:
            self._last_samples, self._last_sequence = sum(map(len, audio)) - hole, sequence
            self._pushed_ticks += self._last_samples * clock_rate // rate
        return audio[0] if len(audio) == 1 else np.concatenate(audio)

    def _lost_in(self, hole: int, sequence: int | None) -> int:
        """How much of a hole, at its end, is loss. The rest is the sender's pause."""
        if sequence is None or self._last_sequence is None:
            return 0 if self.is_paused else hole
        counted = (sequence - self._last_sequence - 1) % 2**16 * self._last_samples
        return hole if hole <= _MAX_PACKET_GROWTH * counted and not self.is_paused else min(counted, hole)

    def conceal(self, n: int) -> Pcm:
        """`n` samples while no payload is in hand. The codec's state stays, so a late payload decodes exactly."""
        check_length(n, self.sample_rate, "conceal")
        self._concealed += n
        return self._channels.conceal(n)

    def pause(self, n: int, noise_dbov: int | None = None) -> Pcm:
        """`n` samples of the sender's own silence: noise at the level given (RFC 3389), the codec's, or zeros."""
        check_length(n, self.sample_rate, "pause")
        audio = self._channels.silence(n)
        if not n:
            return audio
        comfort = min(self._samples(_COMFORT_NOISE_MS) - self._paused, n) if self.is_paused else 0
        if noise_dbov is not None:
            self._noise = self._noise or np.random.default_rng(0)
            store_as_pcm(self._noise.normal(0, 10 ** (min(noise_dbov, _MAX_NOISE_DBOV) / 20), audio.shape), audio)
        elif comfort > 0 and (noise := self._decoding.decoder.comfort_noise(comfort)) is not None:
            audio[:comfort] = self._decoding.shaped(noise)
        self._concealed, self._paused = 0, self._paused + n
        return self._channels.process(audio)

    def decode(
        self,
        payload: bytes,
        lost: int = 0,
        fill: int | None = None,
        following: Iterable[bytes] = (),
        codec: Codec | None = None,
    ) -> list[Piece]:
        """`fill` samples that lead into the payload, and then the payload's. Empty if it cannot be decoded.

        `lost` samples of the sender's audio are missing right before it. By default `fill` is what `conceal` has not
        yet given of them. `following` are the consecutive payloads in hand after it; pass each again in its turn.
        A gap sounds best, and FEC and RED help most, when one call covers all of it. `codec` is for a sender that
        changes codec, at the same rate and channels.
        """
        codec = self._current = codec or self._codec
        self._decoding = self._decodings.get(codec.new_decoder) or self._decoding_for(codec)
        fill = max(lost - self._concealed, 0) if fill is None else fill
        if lost or fill:
            check_length(fill, self.sample_rate, "fill")
            if lost < 0:
                raise InputError(f"lost counts samples, so it cannot be {lost}")
        if codec.count_samples and not codec.count_samples(payload):
            return []
        if not lost and not fill:
            audio = self.decode_next(payload)
            return [] if audio is None else [Piece(audio, False)]
        if codec.red_primary_type is None:
            return self._play(payload, lost, fill, following)
        return self._play_red(blocks_by_start(codec, [payload, *islice(following, _RED_PACKETS_AHEAD)]), lost, fill)

    def decode_next(self, payload: bytes) -> Pcm | None:
        """The quick way for a payload that follows the last, in its codec, and that `count_samples` has accepted."""
        if self._current.red_primary_type is not None:
            payload = split_blocks(payload)[-1].data
        if (audio := self._decoding.decode(payload)) is None:
            return None
        self.is_paused, self._concealed, self._paused = self._decoding.is_pause, 0, 0
        return self._channels.process(audio)

    def _decoding_for(self, codec: Codec) -> Decoding:
        if (codec.sample_rate, codec.channels) != (self.sample_rate, self._codec.channels):
            raise InputError(f"{codec.name} differs from {self._codec.name} in rate or channels; use another decoder")
        decoding = self._decodings[codec.new_decoder] = Decoding(codec, self._mono)
        self._channels.keep_history(decoding.decoder.resync_samples + decoding.decoder.lookahead_samples)
        return decoding

    def _play_red(self, blocks: dict[int, tuple[bytes, int]], lost: int, fill: int) -> list[Piece]:
        """Plays the blocks that lie in the gap, and then the primary. Positions count from the primary's start."""

        def after(position: int) -> Iterable[bytes]:
            while position in blocks:
                yield blocks[position][0]
                position += blocks[position][1]

        pieces: list[Piece] = []
        decoded_to, played_to = -lost, -fill
        for start, (data, samples) in sorted(blocks.items()):
            end = start + samples
            if start >= decoded_to and (end <= 0 or start == 0):
                played = self._play(data, start - decoded_to, start - played_to, after(end))
                if start == 0:
                    return played and pieces + played
                if played:
                    pieces, decoded_to, played_to = pieces + played, end, end
        return []

    def _play(self, payload: bytes, lost: int, fill: int, following: Iterable[bytes]) -> list[Piece]:
        """A `fill` below 0 cuts that much from the payload's start."""
        decoded = self._decoding.decode_after(lost, fill, payload, self._estimate)
        if decoded is None:
            return []
        audio, recovered, unsettled = decoded
        is_gap_open, is_cut, fill = self._concealed > 0, fill < lost, fill - recovered
        if len(audio) + fill <= 0:
            return []
        self.is_paused, self._concealed, self._paused = self._decoding.is_pause, 0, 0
        if fill <= 0 and is_gap_open:  # The stream's cross-fade out of the gap does better than so short a join.
            unsettled = 0
        elif fill <= 0 and is_cut:
            unsettled = max(unsettled, self._samples(_SPLICE_MS) - fill)
        return self._joined(audio, fill, unsettled, following)

    def _joined(self, audio: Pcm, fill: int, unsettled: int, following: Iterable[bytes]) -> list[Piece]:
        """Conceals `fill` samples from both sides, along with the first `unsettled` of `audio`, and plays the rest."""
        skipped = min(max(unsettled, -fill), len(audio))
        audio, gap = audio[skipped:], fill + skipped
        ahead = self._decoding.peek(following, self._samples(_FUTURE_MS) - len(audio)) if gap else []
        concealed = self._channels.conceal(gap, np.concatenate([audio, *ahead]) if ahead else audio)
        played, fill = self._channels.process(audio), max(fill, 0)
        if gap > fill:
            concealed, played = concealed[:fill], np.concatenate([concealed[fill:], played])
        return [Piece(concealed, True), Piece(played, False)] if fill else [Piece(played, False)]

    def _estimate(self, lost: int, future: Pcm | None) -> Pcm:
        """As `StatefulDecoder.resync` takes it."""
        decoder = self._decoding.decoder
        into_gap = min(lost, self._samples(_ESTIMATE_MS)) + decoder.lookahead_samples
        estimate = self._channels.estimate(into_gap, decoder.resync_samples + decoder.lookahead_samples, future)
        return estimate.repeat(self._codec.channels) if self._mono else estimate.ravel()

    def _samples(self, milliseconds: int) -> int:
        return milliseconds * self.sample_rate // 1000
