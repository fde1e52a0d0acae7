"""Tells real RTP streams from traffic that only looks like RTP, and describes them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from concealnet.rtp import Codec
from concealnet.rtp.packet import EVENT_BYTES, Packet, packets_apart, sequence_step, timestamp_step
from concealnet.rtp.timeline import HISTORY_PACKETS

from . import encryption
from .datagrams import Endpoint, endpoint_text
from .identification import identify_formats, is_stereo_opus
from .payloads import STATIC_FORMATS, PayloadFormat, refusal
from .sdp import Descriptions
from .timeline import count_packets, main_codec

_TICKS_A_PACKET = range(6, 1 << 19)  # AES67's shortest packets hold 6 samples.
_MAX_STRAY_SHARE = 0.05  # of packets of an unknown type, such as keep-alives
_EVENT_SIZES = (0, EVENT_BYTES, EVENT_BYTES + 4, EVENT_BYTES + 10)  # plain, and with SRTP's tags
_EPOCH = datetime.fromtimestamp(0, UTC)
_MAX_EPOCH_SECONDS = 1 << 37  # A damaged capture may hold a time past the last date.
_EVENTS = PayloadFormat("TELEPHONE-EVENT")


@dataclass(frozen=True)
class RtpStream:
    number: int  # its flow's, in the capture
    ssrc: int
    source: str
    destination: str
    codecs: Mapping[int, Codec]  # those that it uses
    codec_names: str
    packets: int
    lost: int
    duplicates: int
    discarded: int  # fitted nowhere in its timeline
    start: float  # when its first audio arrived, in seconds since 1970
    stop: float
    is_audio: bool | None  # None if its payload type is unknown
    refusal: str | None

    @property
    def label(self) -> str:
        return f"0x{self.ssrc:08X}"

    @property
    def seconds(self) -> float:
        return self.stop - self.start

    @property
    def start_time(self) -> str:
        """In ISO 8601, to the millisecond."""
        time = _EPOCH + timedelta(seconds=round(min(self.start, _MAX_EPOCH_SECONDS), 3))
        return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def sample_rate(self) -> int:
        return main_codec(self.codecs).sample_rate

    def summary(self) -> dict[str, Any]:
        route = {"ssrc": self.label, "source": self.source, "destination": self.destination}
        counts = {
            "packets": self.packets,
            "lost": self.lost,
            "duplicates": self.duplicates,
            "discarded": self.discarded,
        }
        return {**route, "codec": self.codec_names, "start_time": self.start_time, **counts}

    def __str__(self) -> str:
        counts = f"{self.packets} packets, {self.lost} lost, {self.seconds:.1f} s from {self.start_time}"
        return f"{self.label} {self.source} -> {self.destination} {self.codec_names}, {counts}"


class Flow:
    """Datagrams that share addresses and an SSRC."""

    def __init__(self, number: int, source: Endpoint, destination: Endpoint, first: Packet) -> None:
        self.number = number
        self._source, self._destination = source, destination
        self._first = self._last = first
        self._sample: list[Packet] = []  # the first of each payload type
        self._types: Counter[int] = Counter()
        self._audio_sized: set[int] = set()
        self._steps = self._sound_steps = self._last_ticks = self._cut = 0

    def add(self, packet: Packet, is_cut: bool) -> None:
        self._types[packet.payload_type] += 1
        self._cut += is_cut
        if len(packet.payload) not in _EVENT_SIZES:
            self._audio_sized.add(packet.payload_type)
        if self._types[packet.payload_type] <= encryption.SAMPLE_PACKETS:
            self._sample.append(packet)
        if step := packets_apart(self._last, packet):
            ticks = timestamp_step(self._last, packet)
            # One DTMF event, or one video frame, keeps its timestamp over several packets.
            held = ticks == 0 and self._steps > 0 and (abs(step) == 1 or len(packet.payload) == EVENT_BYTES)
            in_step = abs(step) <= HISTORY_PACKETS and (ticks // step in _TICKS_A_PACKET or held)
            only_timestamps_work = ticks == self._last_ticks and ticks in _TICKS_A_PACKET
            numbers = sequence_step(self._last, packet)
            only_numbers_work = (numbers == 1 and self._steps > 0) or numbers == ticks  # Timestamps may count packets.
            self._sound_steps += in_step or only_timestamps_work or only_numbers_work
            self._steps, self._last_ticks = self._steps + 1, ticks
        self._last = packet

    @property
    def is_rtp(self) -> bool:
        """In DNS, NetBIOS and the like, the fields in the places of sequence and timestamp do not advance steadily."""
        return self._sound_steps > self._steps / 2

    def describe(
        self, descriptions: Descriptions, given: Mapping[int, PayloadFormat], arrived: Callable[[], Iterable[Packet]]
    ) -> RtpStream:
        start, stop = self._first.arrival_seconds, self._last.arrival_seconds
        media = descriptions.for_stream(self._source, self._destination, start, stop)
        known = {kind: _EVENTS for kind in self._types if kind not in self._audio_sized} | STATIC_FORMATS
        for formats in (*(each.formats for each in reversed(media)), given):
            known.update(formats)
        known = identify_formats(self._sample, known)
        formats = {kind: known[kind] for kind in self._types if kind in known}
        opus = {kind: each for kind, each in formats.items() if each.in_stereo() != each}
        if opus and any(
            is_stereo_opus(each, opus[each.payload_type]) for each in arrived() if each.payload_type in opus
        ):
            formats = {kind: each.in_stereo() for kind, each in formats.items()}
        packets = self._types.total()
        content = [
            kind
            for kind, count in self._types.most_common()
            if (not formats[kind].is_signal if kind in formats else count > packets * _MAX_STRAY_SHARE)
        ]
        names = [formats[kind].title if kind in formats else f"type {kind}" for kind in content or self._types]
        is_audio = any(kind in formats and formats[kind].media == "audio" for kind in content)
        codecs = {kind: codec for kind, each in formats.items() if (codec := each.codec())}
        counts = count_packets(arrived(), codecs)
        return RtpStream(
            self.number,
            self._first.ssrc,
            endpoint_text(self._source),
            endpoint_text(self._destination),
            codecs,
            " + ".join(names),
            packets,
            counts.lost,
            counts.duplicates,
            counts.strays,
            next((packet.arrival_seconds for packet in self._sample if packet.payload_type in codecs), start),
            stop,
            None if not is_audio and any(kind not in formats for kind in content) else is_audio,
            self._refusal(content, formats, codecs, bool(media) and media[0].is_encrypted),
        )

    def _refusal(
        self, content: list[int], formats: Mapping[int, PayloadFormat], codecs: Mapping[int, Codec], is_encrypted: bool
    ) -> str | None:
        if not content:
            return "it holds only DTMF events or comfort noise, and no audio"
        if is_encrypted or encryption.looks_encrypted(self._sample, formats):
            return encryption.REFUSAL
        for kind in content:
            if kind not in codecs:
                return refusal(kind, formats.get(kind))
        if self._cut > self._types.total() / 2:
            return "the capture kept only the start of each packet; capture again with -s 0"
        for kind in content:
            sample = [packet.payload for packet in self._sample if packet.payload_type == kind and packet.payload]
            if sum(not codecs[kind].samples_in(payload) for payload in sample) > len(sample) / 2:
                return f"payload type {kind} should be {formats[kind]}, but is not; say what it is with --payload"
        return None
