"""The RTP receiver that an app feeds from its socket and reads from its audio clock."""

import operator
import threading
from collections import Counter, deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import Pcm, check_length, check_rate
from ..errors import InputError
from ..loading import load
from ..plc.concealer import Concealer
from .codecs import STATIC_CODECS, Codec
from .converter import RateConverter
from .packet import COMFORT_NOISE, EVENT_BYTES, Packet, is_rtcp, parse
from .playout import Piece, Playout
from .senders import Successors
from .sequence import SequenceCounter

MIN_DELAY_MS = 40
MAX_DELAY_MS = 1000
_DELAY_LIMIT_MS = 5000


@dataclass(frozen=True)
class ReceiverStats:
    """Counts are of packets, over every sender followed so far."""

    ssrc: int | None = None  # of the sender being played
    received: int = 0  # late ones and duplicates included, as in RFC 3550
    lost: int = 0  # expected less received, as in RFC 3550
    duplicates: int = 0
    late: int = 0  # came after their turn
    discarded: int = 0  # pushed out of a full buffer
    malformed: int = 0
    unsupported: int = 0  # of a payload type that has no codec
    rtcp: int = 0
    other_senders: int = 0
    concealed_ms: float = 0
    delay_ms: float = 0  # how long a typical packet waits now
    buffered_ms: float = 0


class Receiver:
    """Plays one sender at a time as mono int16 at `sample_rate`. One thread may push while another pulls.

    `codecs` adds payload types to PCMU, PCMA and 44.1 kHz L16. The receiver reads no clock: time is the samples pulled.
    """

    def __init__(
        self,
        model: Concealer | None = None,
        sample_rate: int = 8000,
        codecs: Mapping[int, Codec] | None = None,
        min_delay_ms: float = MIN_DELAY_MS,
        max_delay_ms: float = MAX_DELAY_MS,
    ) -> None:
        if not isinstance(model, Concealer | None):
            raise TypeError(f"model must be a concealer from concealnet.load(), not {type(model).__name__}")
        if not 0 <= min_delay_ms <= max_delay_ms <= _DELAY_LIMIT_MS:
            raise InputError(
                f"the delay must run from a minimum up to a maximum within {_DELAY_LIMIT_MS} ms, "
                f"not from {min_delay_ms:g} to {max_delay_ms:g} ms"
            )
        self._codecs = {**STATIC_CODECS, **(codecs or {})}
        if not all(kind in range(128) and isinstance(codec, Codec) for kind, codec in self._codecs.items()):
            raise TypeError("codecs must map payload types from 0 to 127 to concealnet.rtp.Codec objects")
        self._sample_rate = check_rate(sample_rate)
        self._model = model or load()
        self._delays_ms = float(min_delay_ms), float(max_delay_ms)
        self._lock = threading.Lock()
        self._successors = Successors()
        self._sender: Hashable = None
        self._ssrc: int | None = None
        self._counter = SequenceCounter()
        self._playout: Playout | None = None
        self._converter: RateConverter | None = None
        self._counts: Counter[str] = Counter()
        self._ready: deque[Piece] = deque()
        self._pulled = self._concealed = self._newest_audio = 0

    @property
    def sample_rate(self) -> int:
        return self._sample_rate

    @property
    def stats(self) -> ReceiverStats:
        with self._lock:
            counts = self._counts.copy()
            counts.update(self._sender_counts())
            counts.update(self._playout_counts())
            playout = self._playout
            ready_seconds = sum(len(piece.audio) for piece in self._ready) / self._sample_rate
            return ReceiverStats(
                self._ssrc,
                concealed_ms=1000 * self._concealed / self._sample_rate,
                delay_ms=1000 * playout.delay_seconds if playout else 0.0,
                buffered_ms=1000 * (ready_seconds + playout.buffered_seconds) if playout else 0.0,
                **counts,
            )

    def push(self, datagram: bytes | bytearray | memoryview, address: Hashable = None) -> None:
        """Takes a UDP payload as soon as it arrives. With `address`, senders that share an SSRC are told apart."""
        datagram = datagram if isinstance(datagram, bytes) else bytes(memoryview(datagram))
        with self._lock:
            packet = parse(datagram, self._pulled / self._sample_rate)
            if packet is None:
                self._counts["rtcp" if is_rtcp(datagram) else "malformed"] += 1
                return
            sender, is_audio = (address, packet.ssrc), self._codec(packet) is not None
            if not is_audio and packet.payload_type != COMFORT_NOISE and len(packet.payload) > EVENT_BYTES:
                self._counts["unsupported"] += 1
            if sender == self._sender:
                self._accept(packet)
            elif self._sender is not None:
                self._counts["other_senders"] += 1
                self._successors.hear_other(sender, packet, is_audio)
            elif is_audio:
                self._follow(sender, [packet], self._pulled)

    def pull(self, n: int) -> Pcm:
        """The next `n` samples: received audio, concealment, or silence before a call and in its pauses."""
        return self.pull_flagged(n)[0]

    def pull_flagged(self, n: int) -> tuple[Pcm, NDArray[np.bool_]]:
        """Like `pull`, with one flag a sample: True where the concealer made it up."""
        n = operator.index(n)
        check_length(n, self._sample_rate, "pull")
        out, flags, done = np.zeros(n, np.int16), np.zeros(n, bool), 0
        with self._lock:
            while done < n and self._playout:
                if not self._ready:
                    self._render(self._playout, n - done, self._pulled + done)
                    continue
                audio, synthesized = self._ready.popleft()
                used = min(len(audio), n - done)
                out[done : done + used] = audio[:used]
                if synthesized:
                    flags[done : done + used] = True
                    self._concealed += used
                if used < len(audio):
                    self._ready.appendleft(Piece(audio[used:], synthesized))
                done += used
            self._pulled += n
        return out, flags

    def _codec(self, packet: Packet) -> Codec | None:
        return self._codecs.get(packet.payload_type) if packet.payload else None

    def _render(self, playout: Playout, wanted: int, now: int) -> None:
        if not playout.buffer.queue and (successor := self._successors.take_over()):
            self._counts["other_senders"] -= len(successor[1])
            self._follow(*successor, now)
            return
        for audio, synthesized in playout.render(-(-wanted * playout.sample_rate // self._sample_rate)):
            self._ready.append(Piece(self._converter.convert(audio) if self._converter else audio, synthesized))

    def _follow(self, sender: Hashable, packets: list[Packet], now: int) -> None:
        self._counts.update(self._sender_counts())
        self._sender, self._ssrc, self._counter = sender, packets[0].ssrc, SequenceCounter()
        self._newest_audio = 0
        self._restart(next((codec.sample_rate for codec in map(self._codec, packets) if codec), self._sample_rate), now)
        for packet in packets:
            self._accept(packet)

    def _restart(self, codec_rate: int, now: int) -> Playout:
        self._counts.update(self._playout_counts())
        self._playout = Playout(self._model.stream(codec_rate), now / self._sample_rate, *self._delays_ms)
        self._converter = None if codec_rate == self._sample_rate else RateConverter(codec_rate, self._sample_rate)
        return self._playout

    def _accept(self, arrived: Packet) -> None:
        self._successors.hear_current(arrived.arrival_seconds)
        for index, packet in self._counter.admit(arrived):
            codec, playout = self._codec(packet), self._playout
            if playout is None or (codec and codec.sample_rate != playout.sample_rate):
                if codec is None or index < self._newest_audio:
                    self._counts["late"] += 1
                    continue
                self._counts["discarded"] += len(playout.buffer.queue) if playout else 0
                now = self._pulled + sum(len(piece.audio) for piece in self._ready)
                playout = self._restart(codec.sample_rate, now)
            if codec:
                self._newest_audio = max(self._newest_audio, index)
            playout.buffer.add(index, packet, codec)

    def _sender_counts(self) -> dict[str, int]:
        counter = self._counter
        return {
            "received": counter.received,
            "lost": counter.lost,
            "duplicates": counter.duplicates,
            "late": counter.unplaced,
        }

    def _playout_counts(self) -> dict[str, int]:
        if self._playout is None:
            return {}
        buffer = self._playout.buffer
        return {"late": buffer.late, "discarded": buffer.discarded, "malformed": self._playout.undecodable}
