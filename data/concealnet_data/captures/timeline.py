"""Lays one stream's packets out as audio, with its losses flagged and its pauses silent."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from concealnet.dsp.pcm import INT16_SCALE, Pcm
from concealnet.rtp import Codec
from concealnet.rtp.codecs import Decoders, mixed_down
from concealnet.rtp.converter import RateConverter
from concealnet.rtp.packet import Packet, timestamp_step
from concealnet.rtp.playout import ROUNDING_MS
from concealnet.rtp.sequence import MAX_MISORDER, SequenceCounter

from ..audio.recording import BLOCK_SAMPLES, Block

_MAX_HOLE_SECONDS = 3600
_JUMP_SECONDS = {True: 1, False: 60}  # how far timestamps may outrun the capture's clock, if that is real and if not
_MAX_JITTER_SECONDS = 0.2


class _Decoded(NamedTuple):
    packet: Packet
    codec: Codec
    audio: Pcm  # [samples, channels]
    missing: list[int]  # packets lost since the audio before, split at each DTMF or comfort noise packet

    @property
    def seconds(self) -> float:
        return len(self.audio) / self.codec.sample_rate


class _Stretch(NamedTuple):
    audio: Pcm
    is_lost: bool


def main_codec(codecs: Mapping[int, Codec]) -> Codec:
    """Sets the rate and the channels of a stream that changes codec."""
    return max(codecs.values(), key=lambda codec: (codec.sample_rate, codec.channels))


def stream_blocks(packets: Iterable[Packet], codecs: Mapping[int, Codec], has_real_times: bool) -> Iterator[Block]:
    """`packets` are in the order of arrival."""
    batch: list[_Stretch] = []
    samples = 0
    for stretch in _stretches(_decoded(_in_order(packets), codecs), main_codec(codecs), has_real_times):
        batch.append(stretch)
        samples += stretch.audio.size
        if samples >= BLOCK_SAMPLES:
            yield _joined(batch)
            batch, samples = [], 0
    if batch:
        yield _joined(batch)


def _joined(batch: list[_Stretch]) -> Block:
    audio = np.concatenate([stretch.audio for stretch in batch]) / INT16_SCALE
    lost = np.repeat([stretch.is_lost for stretch in batch], [len(stretch.audio) for stretch in batch])
    return Block(audio, np.broadcast_to(lost[:, None], audio.shape))


def _in_order(packets: Iterable[Packet]) -> Iterator[tuple[int, Packet]]:
    counter = SequenceCounter()
    waiting: list[tuple[int, Packet]] = []
    for packet in packets:
        for placed in counter.admit(packet):
            heapq.heappush(waiting, placed)
        while len(waiting) > MAX_MISORDER + 1:
            yield heapq.heappop(waiting)
    yield from sorted(waiting)


def _decoded(packets: Iterable[tuple[int, Packet]], codecs: Mapping[int, Codec]) -> Iterator[_Decoded]:
    decoders, missing, last_index = Decoders(), [0], None
    for index, packet in packets:
        missing[-1] += 0 if last_index is None else index - last_index - 1
        last_index = index
        codec = codecs.get(packet.payload_type)
        if codec is None or not packet.payload:
            missing = [missing[0], sum(missing[1:]), 0]
        elif (audio := decoders.decode(packet.payload_type, codec, packet.payload)) is None:
            missing[-1] += 1
        else:
            yield _Decoded(packet, codec, audio, missing)
            missing = [0]


def _stretches(packets: Iterable[_Decoded], main: Codec, has_real_times: bool) -> Iterator[_Stretch]:
    previous, longest_seconds = None, 0.0
    converters: dict[int, RateConverter] = {}
    for current in packets:
        longest_seconds = max(longest_seconds, current.seconds)
        if previous and (hole := _hole_seconds(previous, current, has_real_times)) > ROUNDING_MS / 1000:
            for seconds, is_lost in _explained(hole, previous, current, longest_seconds):
                yield from _silence(round(seconds * main.sample_rate), main.channels, is_lost)
        previous, audio, rate = current, current.audio, current.codec.sample_rate
        if (rate, current.codec.channels) != (main.sample_rate, main.channels):
            mono = mixed_down(audio)
            if rate != main.sample_rate:
                converters[rate] = converters.get(rate) or RateConverter(rate, main.sample_rate)
                mono = converters[rate].convert(mono)
            audio = np.repeat(mono[:, None], main.channels, axis=1)
        yield _Stretch(audio, False)


def _hole_seconds(previous: _Decoded, current: _Decoded, has_real_times: bool) -> float:
    """By the timestamps or, where they jump, by the sequence numbers and the capture's clock."""
    stated = timestamp_step(previous.packet, current.packet) / previous.codec.ticks_a_second - previous.seconds
    waited = current.packet.arrival_seconds - previous.packet.arrival_seconds - previous.seconds
    missed = sum(current.missing) * previous.seconds
    if not -previous.seconds < stated <= max(waited, missed) + _JUMP_SECONDS[has_real_times]:
        stated = waited if waited > missed + _MAX_JITTER_SECONDS else missed
    return min(stated, _MAX_HOLE_SECONDS)


def _explained(hole: float, previous: _Decoded, current: _Decoded, longest_seconds: float) -> list[tuple[float, bool]]:
    """Splits a hole into loss and the sender's own silence: (seconds, is lost) in turn."""
    missing = current.missing
    if hole <= sum(missing) * longest_seconds + ROUNDING_MS / 1000:
        return [(hole, True)]
    if len(missing) == 1 and missing[0] and not current.packet.marker and hole <= 4 * missing[0] * longest_seconds:
        return [(hole, True)]  # The lost packets were longer than any so far.
    first = missing[0] * previous.seconds
    # A marker says that this packet starts a talkspurt, so what was lost just before it was not audio.
    last = missing[-1] * current.seconds if len(missing) > 1 and not current.packet.marker else 0
    return [(first, True), (hole - first - last, False), (last, True)]


def _silence(frames: int, channels: int, is_lost: bool) -> Iterator[_Stretch]:
    for start in range(0, frames, BLOCK_SAMPLES):
        yield _Stretch(np.zeros((min(frames - start, BLOCK_SAMPLES), channels), np.int16), is_lost)
