"""Records a call as `repair` would from a capture of it: with every packet, however late or early."""

import math
from collections.abc import Iterable, Iterator, Mapping

from concealnet.plc.concealer import Concealer
from concealnet.rtp import PCMU, Codec, ReceiverStats
from concealnet.rtp.codecs.concealing import Piece
from concealnet.rtp.intake import Intake
from concealnet.rtp.timeline import Placed
from concealnet_data.captures.timeline import Assembler, main_codec

from .journal import Journal
from .screen import Arrival

_HELD_PACKETS = 1 << 13  # of a sender that waits its turn
_STOPPED_SECONDS = 0.3  # a sender that is silent for this long may be succeeded


def layout_for(codecs: Mapping[int, Codec], sample_rate: int | None) -> tuple[int, int]:
    """A recording's rate and channels: the widest codec's, unless a rate was asked for."""
    codec = main_codec(codecs or {0: PCMU})
    rate = sample_rate or codec.sample_rate
    return rate, codec.channels if codec.for_output(rate).sample_rate == rate else 1


class Recorder:
    """Each method gives the audio that has become final, as it is iterated."""

    def __init__(self, model: Concealer, sample_rate: int, channels: int, journal: Journal) -> None:
        self.sample_rate, self.channels = sample_rate, channels
        self.journal, self._model = journal, model
        self._intake = Intake(sample_rate, _HELD_PACKETS)
        self._assembler: Assembler | None = None
        self._concealed = 0

    @property
    def seconds(self) -> float:
        return self._assembler.decoder.seconds if self._assembler else 0.0

    @property
    def stats(self) -> ReceiverStats:
        if (assembler := self._assembler) is None:
            return self._intake.stats(0, 0, 0)
        return self._intake.stats(
            assembler.buffer.late,
            assembler.buffer.discarded,
            assembler.decoder.undecodable,
            concealed_ms=1000 * self._concealed / self.sample_rate,
            buffered_ms=1000 * assembler.buffer.seconds,
        )

    def add_codecs(self, codecs: Mapping[int, Codec]) -> None:
        self._intake.add_codecs(codecs)

    def add(self, arrival: Arrival) -> Iterator[Piece]:
        yield from self._take(self._intake.add(*arrival))
        yield from self.advance(arrival.seconds)

    def advance(self, now: float = math.inf) -> Iterator[Piece]:
        """Says that nothing else has arrived until `now`; by default, that the call is over."""
        if now - self._intake.switch.current_arrival >= _STOPPED_SECONDS:
            yield from self._take(self._intake.switch_sender(now, math.inf))
        if self._assembler:
            yield from self._counted(self._assembler.release(now))

    def replay(self, codecs: Mapping[int, Codec], sample_rate: int, channels: int) -> Iterator[Piece]:
        """The whole call again, once it is over, at another rate or with other channels."""
        self.sample_rate, self.channels, self._assembler, self._concealed = sample_rate, channels, None, 0
        for placed in self.journal.read({kind: codec.for_output(sample_rate) for kind, codec in codecs.items()}):
            yield from self._assemble(placed)
        if self._assembler:
            yield from self._counted(self._assembler.release())

    def _take(self, packets: list[Placed]) -> Iterator[Piece]:
        for placed in packets:
            self.journal.add(placed)
            yield from self._assemble(placed)

    def _assemble(self, placed: Placed) -> Iterator[Piece]:
        self._assembler = self._assembler or Assembler(self._model, placed, self.sample_rate, self.channels)
        return self._counted(self._assembler.add(placed))

    def _counted(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            self._concealed += len(piece.audio) * piece.synthesized
            yield piece
