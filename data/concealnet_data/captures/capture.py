"""A capture file's RTP streams and calls, each of which opens as a recording."""

import os
import struct
import tempfile
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from concealnet.errors import InputError
from concealnet.plc.concealer import Concealer
from concealnet.rtp.packet import Packet, parse

from ..audio.recording import Block, Recording
from ..progress import tqdm
from .calls import Call, call_blocks, find_calls
from .datagrams import Datagram, Endpoint, read_datagrams
from .frames import read_frames
from .magic import is_capture, open_unpacked
from .payloads import PayloadFormat
from .sdp import Descriptions
from .streams import Flow, RtpStream
from .timeline import main_codec, stream_blocks

_MAX_LONE_PACKETS = 4096
_RECORD = struct.Struct("<B?HIIdI")  # a packet's fields, and then its payload's length
_CHUNK_BYTES = 1 << 15


class _Spool:
    """Keeps each flow's packets in a temporary file, so that the capture is parsed once and memory stays small."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._pending: dict[int, bytearray] = {}
        self._chunks: dict[int, array[int]] = {}

    def add(self, number: int, packet: Packet) -> None:
        pending = self._pending.setdefault(number, bytearray())
        header = packet.payload_type, packet.marker, packet.sequence, packet.timestamp, packet.ssrc
        pending += _RECORD.pack(*header, packet.arrival_seconds, len(packet.payload)) + packet.payload
        if len(pending) >= _CHUNK_BYTES:
            self._chunks.setdefault(number, array("q")).extend((self._file.seek(0, os.SEEK_END), len(pending)))
            self._file.write(self._pending.pop(number))

    def packets(self, number: int) -> Iterator[Packet]:
        chunks = self._chunks.get(number, array("q"))
        for offset, length in zip(chunks[::2], chunks[1::2], strict=True):
            self._file.seek(offset)
            yield from _unpacked(self._file.read(length))
        yield from _unpacked(bytes(self._pending.get(number, b"")))


def _unpacked(chunk: bytes) -> Iterator[Packet]:
    start = 0
    while start < len(chunk):
        kind, marker, sequence, timestamp, ssrc, seconds, length = _RECORD.unpack_from(chunk, start)
        start += _RECORD.size + length
        yield Packet(kind, marker, sequence, timestamp, ssrc, chunk[start - length : start], seconds)


class Capture:
    """Made by `open_capture`."""

    def __init__(self, path: Path, streams: list[RtpStream], spool: _Spool) -> None:
        self.streams = streams
        self._path = path
        self._spool = spool

    def chosen(self, ssrc: int | None, whole_calls: bool) -> Sequence[RtpStream | Call]:
        """The audio streams, or the calls that they make up; with `ssrc`, only its own. Raises if there is none."""
        audio = [stream for stream in self.streams if stream.is_audio]
        audio = audio or [stream for stream in self.streams if stream.is_audio is None]
        named = [stream for stream in self.streams if stream.ssrc == ssrc]
        found: Sequence[RtpStream | Call] = audio if ssrc is None else named
        if whole_calls:
            found = [call for call in find_calls(audio) if ssrc is None or any(each in named for each in call.streams)]
        if not found:
            lacking = "audio stream" if ssrc is None else f"stream with SSRC 0x{ssrc:08X}"
            raise InputError(f"{self._path} has no {lacking}; its RTP streams are:{_listing(self.streams)}")
        return found

    def only(self, ssrc: int | None, whole_calls: bool) -> RtpStream | Call:
        found = self.chosen(ssrc, whole_calls)
        if len(found) == 1:
            return found[0]
        if all(each.refusal for each in found):
            raise InputError(f"{self._path} has no stream that can be decoded:{_listing(found)}")
        ways = ["pick one with --ssrc"] * (ssrc is None) + ["join them with --call"] * (not whole_calls)
        advice = "".join(f"{way}, " for way in ways) + "or " * bool(ways) + "take them all with --all"
        kind = "calls" if whole_calls else "audio streams"
        raise InputError(f"{self._path} has {len(found)} {kind}; {advice}:{_listing(found)}")

    def recording(self, source: RtpStream | Call) -> Recording:
        if source.refusal:
            raise InputError(f"{self._path}: {'stream ' * isinstance(source, RtpStream)}{source}: {source.refusal}")
        origin: dict[str, Any] = {"gaps_from": "rtp"}
        if isinstance(source, RtpStream):
            rate, channels = source.sample_rate, main_codec(source.codecs).channels
            origin["stream"] = source.summary()
        else:
            rate, channels = max(stream.sample_rate for stream in source.streams), len(source.directions)
            origin["streams"] = [
                {**stream.summary(), "channel": channel, "start": round(stream.start - source.start, 6)}
                for channel, direction in enumerate(source.directions)
                for stream in direction
            ]
        frames, blocks = max(round(source.seconds * rate), 0), partial(self._blocks, source, rate)
        return Recording(str(self._path), rate, channels, frames, blocks(None), origin, repaired_blocks=blocks)

    def _blocks(self, source: RtpStream | Call, sample_rate: int, model: Concealer | None) -> Iterator[Block]:
        if isinstance(source, RtpStream):
            return stream_blocks(self._spool.packets(source.number), source.codecs, model)
        return call_blocks(source, sample_rate, lambda stream: self._spool.packets(stream.number), model)


def _listing(sources: Sequence[RtpStream | Call]) -> str:
    return "".join(f"\n  {each}" + (f": {each.refusal}" if each.refusal else "") for each in sources)


@contextmanager
def open_capture(path: Path, payloads: Mapping[int, PayloadFormat], progress: bool = True) -> Iterator[Capture]:
    """`payloads` says what payload types carry, and overrides the capture's SDP."""
    if not is_capture(path):
        raise InputError(f"{path}: " + ("not a pcap or pcapng capture" if path.exists() else "no such file"))
    unknown_links: set[int] = set()
    with open_unpacked(path) as file, tempfile.TemporaryFile() as scratch:
        spool, descriptions = _Spool(scratch), Descriptions()
        datagrams = read_datagrams(read_frames(path, file), unknown_links)
        counted = tqdm(datagrams, "Reading", unit=" packets", delay=1, leave=False, disable=None if progress else True)
        flows = _flows(iter(counted), spool, descriptions)
        streams = [
            flow.describe(descriptions, payloads, partial(spool.packets, flow.number)) for flow in flows if flow.is_rtp
        ]
        if not streams and unknown_links:
            raise InputError(
                f"{path}: link type {min(unknown_links)} is not Ethernet, Linux cooked, loopback or raw IP"
            )
        if not streams:
            raise InputError(f"{path} holds no RTP stream over UDP")
        yield Capture(path, streams, spool)


def _flows(datagrams: Iterator[Datagram], spool: _Spool, descriptions: Descriptions) -> list[Flow]:
    flows: dict[tuple[Endpoint, Endpoint, int], Flow] = {}
    # Most traffic that passes for RTP never shows the same SSRC twice, so a flow starts at its second packet.
    lone: dict[tuple[Endpoint, Endpoint, int], tuple[Packet, bool]] = {}
    for datagram in datagrams:
        packet = parse(datagram.data, datagram.seconds) if datagram.is_udp else None
        if packet is None:
            descriptions.read(datagram.data, datagram.seconds)
            continue
        key, arrived = (datagram.source, datagram.destination, packet.ssrc), [(packet, datagram.is_cut)]
        if key in lone:
            arrived.insert(0, lone.pop(key))
            flows[key] = Flow(len(flows), datagram.source, datagram.destination, arrived[0][0])
        if flow := flows.get(key):
            for packet, is_cut in arrived:
                flow.add(packet, is_cut)
                if not is_cut:
                    spool.add(flow.number, packet)
        else:
            lone[key] = arrived[0]
            if len(lone) > _MAX_LONE_PACKETS:
                del lone[next(iter(lone))]
    return list(flows.values())
