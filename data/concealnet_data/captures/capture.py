"""A capture file's RTP streams, each of which opens as a recording."""

import os
import struct
import tempfile
from array import array
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tqdm import tqdm

from concealnet.errors import InputError
from concealnet.rtp.packet import Packet, parse

from ..audio.recording import Recording
from .datagrams import Datagram, Endpoint, read_datagrams
from .frames import is_capture, read_frames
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
        pending += _RECORD.pack(*packet[:5], packet.arrival_seconds, len(packet.payload)) + packet.payload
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

    def audio_streams(self, ssrc: int | None = None) -> list[RtpStream]:
        """Those with `ssrc`, or else those that are audio; failing that, those that may be. Raises if none is."""
        if ssrc is not None:
            chosen = [stream for stream in self.streams if stream.ssrc == ssrc]
        else:
            chosen = [stream for stream in self.streams if stream.is_audio]
            chosen = chosen or [stream for stream in self.streams if stream.is_audio is None]
        if not chosen:
            lacking = "audio stream" if ssrc is None else f"stream with SSRC 0x{ssrc:08X}"
            raise InputError(f"{self._path} has no {lacking}; its RTP streams are:{_listing(self.streams)}")
        return chosen

    def only_stream(self, ssrc: int | None) -> RtpStream:
        streams = self.audio_streams(ssrc)
        if len(streams) == 1:
            return streams[0]
        if all(stream.refusal for stream in streams):
            raise InputError(f"{self._path} has no stream that can be decoded:{_listing(streams)}")
        advice = "pick one with --ssrc, or repair them all with --all" if ssrc is None else "repair them with --all"
        raise InputError(f"{self._path} has {len(streams)} audio streams; {advice}:{_listing(streams)}")

    def recording(self, stream: RtpStream) -> Recording:
        if stream.refusal:
            raise InputError(f"{self._path}: stream {stream}: {stream.refusal}")
        codecs = {kind: codec for kind, each in stream.formats.items() if (codec := each.codec())}
        main = main_codec(codecs)
        blocks = stream_blocks(self._spool.packets(stream.number), codecs, None)
        frames, origin = round(stream.seconds * main.sample_rate), {"gaps_from": "rtp", "stream": stream.summary()}
        return Recording(str(self._path), main.sample_rate, main.channels, max(frames, 0), blocks, origin)


def _listing(streams: list[RtpStream]) -> str:
    return "".join(f"\n  {stream}" + (f": {stream.refusal}" if stream.refusal else "") for stream in streams)


@contextmanager
def open_capture(path: Path, payloads: Mapping[int, PayloadFormat], progress: bool = True) -> Iterator[Capture]:
    """`payloads` says what payload types carry, and overrides the capture's SDP."""
    if not is_capture(path):
        raise InputError(f"{path}: " + ("not a pcap or pcapng capture" if path.exists() else "no such file"))
    unknown_links: set[int] = set()
    with path.open("rb") as file, tempfile.TemporaryFile() as scratch:
        spool, descriptions = _Spool(scratch), Descriptions()
        datagrams = read_datagrams(read_frames(path, file), unknown_links)
        counted = tqdm(datagrams, "Reading", unit=" packets", delay=1, leave=False, disable=None if progress else True)
        flows = _flows(iter(counted), spool, descriptions)
        streams = [flow.describe(descriptions, payloads, spool.packets(flow.number)) for flow in flows if flow.is_rtp]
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
