"""Joins a capture's streams into calls, with each direction on a channel of its own.

A direction is all that goes to one address and port, so it lasts across a new SSRC or a transfer. It also follows a
sender that moves on to another port. After an hour of silence, a new call begins.
"""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, groupby, pairwise

import numpy as np

from concealnet.dsp.pcm import INT16_SCALE
from concealnet.plc.concealer import Concealer
from concealnet.rtp.converter import RateConverter
from concealnet.rtp.packet import Packet

from ..audio.recording import BLOCK_SAMPLES, Block
from .streams import RtpStream
from .timeline import stream_blocks

_MAX_SILENCE_SECONDS = 3600  # within a call
_MAX_MOVE_SECONDS = 1  # between one stream's end and the start of the next, on other ports
_MIN_TURN_SECONDS = 0.15  # of a sender that takes another's place; less may be jitter between two that talk at once
_MAX_OVERLAP_SECONDS = 0.1  # where one hands over to the other; less than a turn, so that none is taken for its own
Direction = list[RtpStream]  # in the order of their starts
PacketsOf = Callable[[RtpStream], Iterator[Packet]]


@dataclass(frozen=True)
class Call:
    directions: tuple[Direction, ...]  # one or two; the first to send is first

    @property
    def streams(self) -> list[RtpStream]:
        return [stream for direction in self.directions for stream in direction]

    @property
    def label(self) -> str:
        return f"call-{self.streams[0].label}"

    @property
    def start(self) -> float:
        return self.streams[0].start

    @property
    def seconds(self) -> float:
        return max(stream.stop for stream in self.streams) - self.start

    @property
    def refusal(self) -> str | None:
        return next((f"stream {each.label}: {each.refusal}" for each in self.streams if each.refusal), None)

    def __str__(self) -> str:
        return f"{self.label}:" + "".join(f"\n    {stream}" for stream in self.streams)


def find_calls(streams: Sequence[RtpStream]) -> list[Call]:
    """Pairs directions by their ports, then by their hosts; and a capture's only two whatever their addresses."""
    directions = _directions(streams)
    unpaired, calls = list(range(len(directions))), []
    for belong_together in (_share_a_socket, _share_hosts, lambda *_: len(directions) == 2):
        pairs = [
            (first, second)
            for first, second in combinations(unpaired, 2)
            if _silence_between(directions[first], directions[second]) < _MAX_SILENCE_SECONDS
            and belong_together(directions[first], directions[second])
        ]
        for first, second in sorted(
            pairs, key=lambda pair: directions[pair[1]][0].start - directions[pair[0]][0].start
        ):
            if first in unpaired and second in unpaired:
                unpaired = [index for index in unpaired if index not in (first, second)]
                calls.append(Call((directions[first], directions[second])))
    return sorted([*calls, *(Call((directions[index],)) for index in unpaired)], key=lambda call: call.start)


def _directions(streams: Sequence[RtpStream]) -> list[Direction]:
    directions: list[Direction] = []
    for stream in sorted(streams, key=lambda stream: stream.start):
        same_port = [each for each in directions if _goes_to_same_port(each, stream)]
        earlier = next(iter(same_port or [each for each in directions if _has_moved(each, stream)]), None)
        if earlier is None:
            directions.append([stream])
        elif not any(each.ssrc == stream.ssrc and each.stop > stream.start for each in earlier):  # seen twice, by NAT
            earlier.append(stream)
    return directions


def _goes_to_same_port(direction: Direction, stream: RtpStream) -> bool:
    """As after a new SSRC, or a transfer to another sender."""
    is_near = _silence_between(direction, [stream]) < _MAX_SILENCE_SECONDS
    return is_near and any(each.destination == stream.destination for each in direction)


def _has_moved(direction: Direction, stream: RtpStream) -> bool:
    """As after a new SDP offer: the same sender goes on to another port."""
    last = direction[-1]
    goes_on = abs(stream.start - last.stop) < _MAX_MOVE_SECONDS and stream.start > (last.start + last.stop) / 2
    return goes_on and (last.source == stream.source or (last.ssrc == stream.ssrc and _hosts(last) == _hosts(stream)))


def _silence_between(first: Direction, second: Direction) -> float:
    return second[0].start - max(stream.stop for stream in first)


def _share_a_socket(first: Direction, second: Direction) -> bool:
    return any((one.source, one.destination) == (other.destination, other.source) for one in first for other in second)


def _share_hosts(first: Direction, second: Direction) -> bool:
    return _silence_between(first, second) < 0 and _hosts(first[0]) == _hosts(second[0])[::-1]


def _hosts(stream: RtpStream) -> tuple[str, str]:
    return stream.source.rpartition(":")[0], stream.destination.rpartition(":")[0]


def call_blocks(call: Call, sample_rate: int, packets_of: PacketsOf, model: Concealer | None) -> Iterator[Block]:
    """Each stream starts when its first audio arrived. Streams of one direction that overlap are added."""
    tracks = []
    for channel, direction in enumerate(call.directions):
        for stream, returns in zip(direction, _returns(direction, packets_of), strict=True):
            blocks = _mono(_in_turns(stream, packets_of(stream), returns, model), stream, sample_rate)
            tracks.append(_Track(channel, round((stream.start - call.start) * sample_rate), blocks))
    shape, start = (BLOCK_SAMPLES, len(call.directions)), 0
    while tracks:
        block = Block(np.zeros(shape), np.zeros(shape, bool))
        end = max(track.add_to(block, start) for track in tracks)
        tracks = [track for track in tracks if not track.has_ended]
        length = min(end - start, BLOCK_SAMPLES)
        if length > 0:
            yield Block(block.audio[:length].clip(-1, 1 - 1 / INT16_SCALE), block.lost[:length])
        start += BLOCK_SAMPLES


def _returns(direction: Direction, packets_of: PacketsOf) -> list[list[float]]:
    """For each stream, the times when it comes back after another, such as an announcement, has taken its place."""
    if all(earlier.stop <= later.start for earlier, later in pairwise(direction)):
        return [[] for _ in direction]
    bursts = [_bursts(stream, packets_of(stream)) for stream in direction]
    turns = sorted((start, stop) for own in bursts for start, stop in own if stop - start >= _MIN_TURN_SECONDS)

    def holds_a_turn(left: float, back: float) -> bool:
        nearby = turns[bisect(turns, (left - _MAX_OVERLAP_SECONDS,)) : bisect(turns, (back,))]
        return any(stop <= back + _MAX_OVERLAP_SECONDS for _, stop in nearby)

    return [[back for (_, left), (back, _) in pairwise(own) if holds_a_turn(left, back)] for own in bursts]


def _bursts(stream: RtpStream, packets: Iterator[Packet]) -> list[tuple[float, float]]:
    """The first and last arrival of each stretch of audio packets that leaves no room for another sender's turn."""
    bursts: list[tuple[float, float]] = []
    for arrival in (each.arrival_seconds for each in packets if each.payload and each.payload_type in stream.codecs):
        goes_on = bursts and arrival - bursts[-1][1] < _MIN_TURN_SECONDS
        bursts.append((bursts.pop()[0] if goes_on else arrival, arrival))
    return bursts


def _in_turns(
    stream: RtpStream, packets: Iterator[Packet], returns: list[float], model: Concealer | None
) -> Iterator[Block]:
    """Starts afresh at each return. What the counters skipped meanwhile was not lost, so it is not concealed."""
    position = 0
    for turn, own in groupby(packets, lambda packet: bisect(returns, packet.arrival_seconds)):
        start = round((returns[turn - 1] - stream.start) * stream.sample_rate) if turn else 0
        silence = min(start - position, _MAX_SILENCE_SECONDS * stream.sample_rate)
        for block in chain(_silence(silence), stream_blocks(own, stream.codecs, model)):
            position += len(block.audio)
            yield block


def _silence(samples: int) -> Iterator[Block]:
    for left in range(samples, 0, -BLOCK_SAMPLES):
        shape = min(left, BLOCK_SAMPLES), 1
        yield Block(np.zeros(shape), np.zeros(shape, bool))


class _Track:
    """One stream's mono blocks, at their place in a call."""

    def __init__(self, channel: int, position: int, blocks: Iterator[Block]) -> None:
        self.has_ended = False
        self._channel, self._position, self._blocks = channel, position, blocks
        self._rest: Block | None = None

    def add_to(self, block: Block, block_start: int) -> int:
        """Returns the position that it has reached."""
        while (at := self._position - block_start) < len(block.audio):
            if (piece := self._rest or next(self._blocks, None)) is None:
                self.has_ended = True
                break
            used = min(len(piece.audio), len(block.audio) - at)
            block.audio[at : at + used, self._channel] += piece.audio[:used, 0]
            block.lost[at : at + used, self._channel] |= piece.lost[:used, 0]
            self._rest = Block(piece.audio[used:], piece.lost[used:]) if used < len(piece.audio) else None
            self._position += used
        return self._position


def _mono(blocks: Iterator[Block], stream: RtpStream, sample_rate: int) -> Iterator[Block]:
    converter = None if stream.sample_rate == sample_rate else RateConverter(stream.sample_rate, sample_rate)
    for audio, lost in blocks:
        audio, lost = audio.mean(axis=1, keepdims=True), lost[:, :1]
        if converter:
            audio = converter.convert(np.rint(audio[:, 0] * INT16_SCALE).astype(np.int16))[:, None] / INT16_SCALE
            lost = lost[np.minimum(np.arange(len(audio)) * stream.sample_rate // sample_rate, len(lost) - 1)]
        yield Block(audio, lost)
