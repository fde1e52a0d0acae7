"""Decodes placed packets across changes of sender and codec, for live playing and for recordings alike."""

from collections.abc import Iterable
from dataclasses import replace

from ..dsp.pcm import Pcm
from ..plc.concealer import Concealer
from .codecs.codec import Codec
from .codecs.concealing import ConcealingDecoder, Piece
from .converter import RateConverter
from .timeline import Placed

FADED_SECONDS = 0.5  # a concealment is silent by then


class StreamDecoder:
    """Takes lengths in seconds, and gives audio at `sample_rate`.

    A codec at that rate with `channels` channels keeps them, as [samples, channels], if they are more than one.
    All other audio is mixed down.
    """

    def __init__(self, model: Concealer | None, first: Placed, sample_rate: int, channels: int = 1) -> None:
        assert first.codec
        self.seconds = 0.0  # given out so far, whatever the rate converter still holds
        self.undecodable = 0
        self.last: Placed | None = None  # the last packet decoded, with its true duration
        self._model, self._sample_rate, self._channels = model, sample_rate, channels
        self._converter: RateConverter | None = None
        self._open(first.sender, first.codec)

    @property
    def in_dtx(self) -> bool:
        return self._decoder.is_paused

    def conceal(self, seconds: float) -> list[Piece]:
        return self._give([Piece(self._decoder.conceal(self._samples(seconds) or 1), True)])

    def pause(self, seconds: float, noise_dbov: int | None = None) -> list[Piece]:
        return self._give([Piece(self._decoder.pause(self._samples(seconds) or 1, noise_dbov), False)])

    def decode(self, placed: Placed, lost: float = 0, fill: float = 0, following: Iterable[bytes] = ()) -> list[Piece]:
        """`fill` seconds that stand for the `lost` ones, and then the packet. Empty if it cannot be decoded."""
        codec = placed.codec
        assert codec
        rate = codec.sample_rate
        if (placed.sender, rate, codec.channels) != self._source:
            self._open(placed.sender, codec)
        filled = round(fill * rate)
        pieces = self._decoder.decode(placed.packet.payload, round(lost * rate), filled, following, codec)
        if not pieces:
            self.undecodable += 1
            return pieces
        if codec.count_samples is None:
            placed = replace(placed, duration=(sum(len(piece.audio) for piece in pieces) - filled) / rate)
        self.last = placed
        return self._give(pieces)

    def decode_next(self, placed: Placed) -> Pcm | None:
        """`decode` for a packet that follows the last with nothing played in between."""
        if not (placed.is_expected and self.last and placed.number == self.last.number + 1):
            pieces = self.decode(placed)
            return pieces[0].audio if pieces else None
        if (audio := self._decoder.decode_next(placed.packet.payload)) is None:
            self.undecodable += 1
            return None
        self.last = placed
        self.seconds += len(audio) / self._codec_rate
        return self._converter.convert(audio) if self._converter else audio

    def _open(self, sender: int, codec: Codec) -> None:
        self.seconds -= self._converter.held_seconds if self._converter else 0
        rate = self._codec_rate = codec.sample_rate
        self._source = sender, rate, codec.channels
        keeps_channels = (rate, codec.channels) == (self._sample_rate, self._channels) and codec.channels > 1
        self._decoder = ConcealingDecoder(self._model, codec, mono=not keeps_channels)
        self._converter = None if rate == self._sample_rate else RateConverter(rate, self._sample_rate)

    def _samples(self, seconds: float) -> int:
        return round(seconds * self._codec_rate)

    def _give(self, pieces: list[Piece]) -> list[Piece]:
        for piece in pieces:
            self.seconds += len(piece.audio) / self._codec_rate
        if self._converter is None:
            return pieces
        return [Piece(self._converter.convert(audio), synthesized) for audio, synthesized in pieces]
