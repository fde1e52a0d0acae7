"""The RTP receiver that an app feeds from its socket and reads from its audio clock."""

import operator
import threading
from collections import deque
from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import Pcm, check_length, check_rate
from ..errors import InputError
from ..loading import load
from ..plc.concealer import Concealer
from .codecs.codec import Codec
from .codecs.pcm import STATIC_CODECS
from .intake import Intake, ReceiverStats
from .playout import Played, Playout
from .timeline import Placed

MIN_DELAY_MS = 20
MAX_DELAY_MS = 1000
_DELAY_LIMIT_MS = 5000
_HELD_PACKETS = 64  # of a sender that waits its turn
_BACKLOG_SECONDS = 0.4  # of those, played when it takes over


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
        self._sample_rate = check_rate(sample_rate)
        self._model = model or load()
        self._delays = min_delay_ms / 1000, max_delay_ms / 1000
        self._lock = threading.Lock()
        self._intake = Intake(self._sample_rate, _HELD_PACKETS)
        self._intake.add_codecs({**STATIC_CODECS, **(codecs or {})})
        self._playout: Playout | None = None
        self._ready: deque[Played] = deque()
        self._pulled = self._concealed = 0

    @property
    def sample_rate(self) -> int:
        return self._sample_rate

    @property
    def stats(self) -> ReceiverStats:
        with self._lock:
            playout = self._playout
            if playout is None:
                return self._intake.stats(0, 0, 0)
            ready_seconds = sum(len(audio) for audio, _ in self._ready) / self._sample_rate
            return self._intake.stats(
                playout.buffer.late,
                playout.buffer.discarded,
                playout.decoder.undecodable,
                concealed_ms=1000 * self._concealed / self._sample_rate,
                delay_ms=round(1000 * playout.delay_seconds, 3),
                buffered_ms=round(1000 * (ready_seconds + playout.buffer.seconds), 3),
            )

    def add_codecs(self, codecs: Mapping[int, Codec]) -> None:
        """Adds or replaces payload types during a call, as after a new SDP offer."""
        with self._lock:
            self._intake.add_codecs(codecs)

    def push(self, datagram: bytes | bytearray | memoryview, address: Hashable = None) -> None:
        """Takes a UDP payload as soon as it arrives. With `address`, senders that share an SSRC are told apart."""
        if type(datagram) is not bytes:
            datagram = bytes(memoryview(datagram))
        with self._lock:
            for placed in self._intake.add(datagram, address, self._pulled / self._sample_rate):
                (self._playout or self._start(placed)).add(placed)

    def pull(self, n: int) -> Pcm:
        """The next `n` samples: received audio, concealment, or silence before a call and in its pauses."""
        pieces = self._pull(n)
        return pieces[0][0] if len(pieces) == 1 else np.concatenate([audio for audio, _ in pieces])

    def pull_flagged(self, n: int) -> tuple[Pcm, NDArray[np.bool_]]:
        """Like `pull`, with one flag a sample: True where the concealer made it up."""
        audio, synthesized = zip(*self._pull(n), strict=True)
        return np.concatenate(audio), np.array(synthesized).repeat([len(each) for each in audio])

    def _pull(self, n: int) -> list[Played]:
        wanted = n = operator.index(n)
        check_length(n, self._sample_rate, "pull")
        pieces, ready = [], self._ready
        with self._lock:
            while wanted and (playout := self._playout):
                if not ready:
                    if self._intake.switch.candidates and not playout.buffer.queue:
                        self._switch_sender(playout)
                    ready += playout.render(wanted / self._sample_rate)
                    if not ready:
                        continue
                audio, synthesized = ready.popleft()
                if (length := len(audio)) > wanted:
                    ready.appendleft((audio[wanted:], synthesized))
                    audio, length = audio[:wanted], wanted
                pieces.append((audio, synthesized))
                wanted -= length
                if synthesized:
                    self._concealed += length
            self._pulled += n
        return pieces or [(np.zeros(n, np.int16), False)]

    def _switch_sender(self, playout: Playout) -> None:
        for placed in self._intake.switch_sender(self._pulled / self._sample_rate, _BACKLOG_SECONDS):
            playout.add(placed)

    def _start(self, first: Placed) -> Playout:
        self._playout = Playout(self._model, self._sample_rate, first, self._pulled / self._sample_rate, *self._delays)
        return self._playout
