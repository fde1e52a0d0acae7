"""Lays one stream's packets out as a recording: all that arrived, in order, with losses concealed and pauses silent."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from concealnet.dsp.pcm import INT16_SCALE
from concealnet.plc.concealer import Concealer
from concealnet.rtp import Codec
from concealnet.rtp.buffer import PacketBuffer
from concealnet.rtp.codecs.concealing import Piece
from concealnet.rtp.decoder import FADED_SECONDS, StreamDecoder
from concealnet.rtp.packet import Packet
from concealnet.rtp.timeline import HISTORY_PACKETS, Hole, Placed, Timeline, follows

from ..audio.recording import BLOCK_SAMPLES, Block

_WAIT_SECONDS = 5  # for a missing packet, or for the burst that tells a stall from a hold
_START_WAIT_SECONDS = 0.3  # for packets that the first one overtook
_MIN_HOLD_SECONDS, _MIN_ANNOUNCED_HOLD_SECONDS = 0.15, 0.035
_HOLD_WITNESSES = 3  # packets that must keep the pace after a hold
_MIN_PACE = 0.5
_RECENT_PACKETS = 25
_MAX_HOLE_SECONDS = 3600
_PIECE_SECONDS = 1


class Assembler:
    """Takes placed packets in the order of arrival. Unlike a jitter buffer it has no deadline, so it can look ahead.

    A missing packet is awaited for 5 s. A pause of more than an hour is cut to an hour.
    """

    def __init__(self, model: Concealer | None, first: Placed, sample_rate: int, channels: int) -> None:
        self.buffer = PacketBuffer()
        self.decoder = StreamDecoder(model, first, sample_rate, channels)
        self._first = first
        self._recent: deque[Placed] = deque(maxlen=_RECENT_PACKETS)  # since the last hold

    def add(self, placed: Placed) -> Iterator[Piece]:
        self.buffer.add(placed)
        return self.release(placed.packet.arrival_seconds)

    def release(self, now: float = np.inf) -> Iterator[Piece]:
        """The audio that no later packet can change; by default, all."""
        buffer, decoder = self.buffer, self.decoder
        while buffer.queue:
            head, last = buffer.queue[0], decoder.last
            may_follow_hold = last is not None and self._may_follow_hold(last, head)
            is_plain = last is not None and not may_follow_hold and follows(last, head)
            waited = now - head.packet.arrival_seconds >= (_WAIT_SECONDS if last else _START_WAIT_SECONDS)
            if not (is_plain or waited or len(buffer.queue) == HISTORY_PACKETS):
                return
            if is_plain or last is None:
                yield from decoder.decode(buffer.take())
            else:
                hold = self._hold_between(last, head) if may_follow_hold else 0
                yield from self._across(buffer.hole_after(last, decoder.in_dtx), hold)
            self._recent.append(head)

    def _may_follow_hold(self, last: Placed, head: Placed) -> bool:
        return bool(self._recent) and head.transit - self._recent[-1].transit > _shortest_hold(last, head) / 2

    def _hold_between(self, last: Placed, head: Placed) -> float:
        """A pause that the sender's counters left out. Unlike a stall, it makes every later packet late too.

        It takes 150 ms, or less if a marker or a restart announces it.
        """
        deadline = head.packet.arrival_seconds + _WAIT_SECONDS
        later = [each for each in self.buffer.queue if each.packet.arrival_seconds < deadline]
        was_paced = _keeps_pace(self._first, last) or _keeps_pace(self._recent[0], last)
        # A sender may wait out all that its opening burst gained.
        usual = min(each.transit for each in self._recent) if was_paced else self._first.transit
        hold = min(each.transit for each in later) - usual
        is_paced = len(later) >= _HOLD_WITNESSES and _keeps_pace(head, later[-1])
        if hold < _shortest_hold(last, head) or not (is_paced or head.starts_run):
            return 0
        self._recent.clear()
        return round(hold / last.duration) * last.duration  # so that jitter does not show in the recording

    def _across(self, hole: Hole, hold: float) -> Iterator[Piece]:
        """The hole, and then the first packet in the buffer."""
        decoder, head = self.decoder, self.buffer.take()
        lost_after = min(hole.lost_after, FADED_SECONDS)
        for seconds in _cut_up(hole.lost_before):
            yield from decoder.conceal(seconds)
        for seconds in _cut_up(hole.pause + hold):
            yield from decoder.pause(seconds)
        for seconds in _cut_up(hole.lost_after - lost_after):
            yield from decoder.conceal(seconds)
        if pieces := decoder.decode(head, lost_after, lost_after, self.buffer.payloads_after(head)):
            yield from pieces
        else:  # The hole has been written, so the next one starts after this packet.
            yield from decoder.conceal(lost_after + head.duration)
            decoder.last = head


def _keeps_pace(first: Placed, last: Placed) -> bool:
    """Not a burst, such as ends a stall or opens ffmpeg's streams."""
    return last.packet.arrival_seconds - first.packet.arrival_seconds >= _MIN_PACE * (last.position - first.position)


def _shortest_hold(last: Placed, head: Placed) -> float:
    is_announced = head.starts_run or (head.packet.marker and not last.packet.marker)
    return _MIN_ANNOUNCED_HOLD_SECONDS if is_announced else _MIN_HOLD_SECONDS


def _cut_up(seconds: float) -> list[float]:
    whole, rest = divmod(round(min(max(seconds, 0), _MAX_HOLE_SECONDS), 6), _PIECE_SECONDS)
    return [_PIECE_SECONDS] * int(whole) + [rest] * bool(rest)


def main_codec(codecs: Mapping[int, Codec]) -> Codec:
    """Sets the rate and the channels of a stream that changes codec."""
    return max(codecs.values(), key=lambda codec: (codec.sample_rate, codec.channels))


def count_packets(packets: Iterable[Packet], codecs: Mapping[int, Codec]) -> Timeline:
    timeline = Timeline()
    deque(_placed(timeline, packets, codecs), maxlen=0)
    return timeline


def stream_blocks(packets: Iterable[Packet], codecs: Mapping[int, Codec], model: Concealer | None) -> Iterator[Block]:
    """`packets` are in the order of arrival. Starts with the first audio. Without a model, gaps stay silent."""
    main, samples = main_codec(codecs), 0
    batch: list[Piece] = []
    for piece in _pieces(_placed(Timeline(), packets, codecs), main, model):
        batch.append(piece)
        samples += len(piece.audio) * main.channels
        if samples >= BLOCK_SAMPLES:
            yield as_block(batch, main.channels)
            batch, samples = [], 0
    if batch:
        yield as_block(batch, main.channels)


def as_block(pieces: list[Piece], channels: int) -> Block:
    if channels == 1:
        audio = np.concatenate([piece.audio for piece in pieces])[:, None]
    else:
        audio = np.concatenate([each if each.ndim > 1 else np.tile(each[:, None], channels) for each, _ in pieces])
    lost = np.repeat([piece.synthesized for piece in pieces], [len(piece.audio) for piece in pieces])
    return Block(audio / INT16_SCALE, np.broadcast_to(lost[:, None], audio.shape))


def _placed(timeline: Timeline, packets: Iterable[Packet], codecs: Mapping[int, Codec]) -> Iterator[Placed]:
    for packet in packets:
        yield from timeline.add(packet, codecs.get(packet.payload_type) if packet.payload else None)


def _pieces(packets: Iterable[Placed], main: Codec, model: Concealer | None) -> Iterator[Piece]:
    assembler = None
    for placed in packets:
        if assembler is None and placed.codec:
            assembler = Assembler(model, placed, main.sample_rate, main.channels)
        if assembler:
            yield from assembler.add(placed)
    if assembler:
        yield from assembler.release()
