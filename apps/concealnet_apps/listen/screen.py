"""Finds out what each sender's packets hold, and keeps what is not playable audio away from the listener's ears."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from concealnet.rtp import Codec
from concealnet.rtp.packet import EVENT_BYTES, Packet, parse
from concealnet_data.captures import encryption
from concealnet_data.captures.identification import identify_formats, is_stereo_opus
from concealnet_data.captures.payloads import STATIC_FORMATS, PayloadFormat, refusal

_MAX_FLOWS = 64
_MAX_WARNINGS = 16
_PROBATION_PACKETS = 2
_MAX_UNIDENTIFIED_PACKETS = 10


class Arrival(NamedTuple):
    datagram: bytes
    address: Hashable
    seconds: float


@dataclass
class _Flow:
    """One sender's packets of one payload type."""

    sample: list[Packet] = field(default_factory=list)
    held: list[Arrival] = field(default_factory=list)
    is_open: bool = False
    is_encrypted: bool = False


class Screen:
    """Holds a flow's first packets until they show that it is a stream, what it carries, and that it is not SRTP."""

    def __init__(self, payloads: Mapping[int, PayloadFormat]) -> None:
        self.playable: dict[int, PayloadFormat] = {}  # of the flows let through, the first one first
        self.refusals: list[str] = []
        self.withheld = 0  # packets
        self._formats = {**STATIC_FORMATS, **payloads}
        self._flows: dict[Hashable, _Flow] = {}
        self._has_stereo_opus = False

    @property
    def codecs(self) -> dict[int, Codec]:
        """As far as the packets have shown: Opus is stereo once any of them was."""
        formats = {kind: each.in_stereo() if self._has_stereo_opus else each for kind, each in self.playable.items()}
        return {kind: codec for kind, each in formats.items() if (codec := each.codec())}

    def admit(self, arrival: Arrival) -> list[Arrival]:
        """What may go to a receiver now. That counts and drops whatever is not RTP audio."""
        packet = parse(arrival.datagram, arrival.seconds)
        if packet is None:
            return [arrival]
        key = arrival.address, packet.ssrc, packet.payload_type
        if key not in self._flows and self._is_signal(packet):
            return [arrival]
        flow = self._flows[key] = self._flows.pop(key) if key in self._flows else _Flow()  # The last heard goes last.
        if len(self._flows) > _MAX_FLOWS:
            del self._flows[next(iter(self._flows))]
        if len(flow.sample) < encryption.SAMPLE_PACKETS and not flow.is_encrypted:
            self._examine(flow, packet)
        self.withheld += 1
        if flow.is_encrypted:
            return []
        flow.held.append(arrival)
        if not flow.is_open:
            return []
        passed, flow.held = flow.held, []
        self.withheld -= len(passed)
        if payload_format := self.playable.get(packet.payload_type):
            self._has_stereo_opus |= is_stereo_opus(packet, payload_format)
        return passed

    def _is_signal(self, packet: Packet) -> bool:
        known = self._formats.get(packet.payload_type)
        return known.is_signal if known else len(packet.payload) in (0, EVENT_BYTES)

    def _examine(self, flow: _Flow, packet: Packet) -> None:
        flow.sample.append(packet)
        kind, formats = packet.payload_type, identify_formats(flow.sample, self._formats)
        codec = formats[kind].codec() if kind in formats else None
        flow.is_encrypted = encryption.looks_encrypted(flow.sample, formats)
        may_be_identified = kind not in formats or formats[kind].name == "RED"
        needed = _MAX_UNIDENTIFIED_PACKETS if codec is None and may_be_identified else _PROBATION_PACKETS
        flow.is_open |= len(flow.sample) >= needed
        if flow.is_encrypted:
            self._refuse(packet, encryption.REFUSAL)
        elif flow.is_open and codec:
            self.playable.setdefault(kind, formats[kind])
        elif flow.is_open and kind not in self.playable:
            self._refuse(packet, refusal(kind, formats.get(kind)))

    def _refuse(self, packet: Packet, cause: str) -> None:
        message = f"stream 0x{packet.ssrc:08X} cannot be played: {cause}"
        if message not in self.refusals and len(self.refusals) < _MAX_WARNINGS:
            self.refusals.append(message)
            logging.getLogger(__name__).warning("%s", message)
