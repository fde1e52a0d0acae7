"""Keeps what is not playable audio away from the listener's ears."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from concealnet.rtp import Codec
from concealnet.rtp.packet import EVENT_BYTES, Packet, parse
from concealnet_data.captures import encryption
from concealnet_data.captures.payloads import STATIC_FORMATS, PayloadFormat, refusal

_MAX_SENDERS = 64
_MAX_WARNINGS = 16


@dataclass
class _Sender:
    sample: list[Packet] = field(default_factory=list)
    held: list[bytes] = field(default_factory=list)
    is_encrypted: bool = False


class Screen:
    """Holds a sender's first packet until its second shows that it is a stream, and not an encrypted one."""

    def __init__(self, payloads: Mapping[int, PayloadFormat]) -> None:
        self._formats = {**STATIC_FORMATS, **payloads}
        self.codecs: dict[int, Codec] = {kind: codec for kind, each in self._formats.items() if (codec := each.codec())}
        self.first_codec: Codec | None = None  # of the first stream let through
        self.refusals: list[str] = []
        self._senders: dict[Hashable, _Sender] = {}

    def admit(self, datagram: bytes, address: Hashable) -> list[bytes]:
        """What may go to the receiver now. That counts and drops whatever is not RTP audio."""
        packet = parse(datagram, 0.0)
        if packet is None:
            return [datagram]
        key = address, packet.ssrc
        sender = self._senders.pop(key, _Sender())
        self._senders[key] = sender  # The most recently heard goes last.
        if len(self._senders) > _MAX_SENDERS:
            del self._senders[next(iter(self._senders))]
        if len(sender.sample) < encryption.SAMPLE_PACKETS and not sender.is_encrypted:
            self._examine(sender, packet)
        if sender.is_encrypted:
            return []
        sender.held.append(datagram)
        if len(sender.sample) < 2:
            return []
        self.first_codec = self.first_codec or self.codecs.get(packet.payload_type)
        passed, sender.held = sender.held, []
        return passed

    def _examine(self, sender: _Sender, packet: Packet) -> None:
        sender.sample.append(packet)
        sender.is_encrypted = encryption.looks_encrypted(sender.sample, self._formats)
        kind, known = packet.payload_type, self._formats.get(packet.payload_type)
        is_signal = known.is_signal if known else len(packet.payload) <= EVENT_BYTES
        if sender.is_encrypted:
            self._refuse(packet, encryption.REFUSAL)
        elif len(sender.sample) > 1 and kind not in self.codecs and not is_signal:
            self._refuse(packet, refusal(kind, known))

    def _refuse(self, packet: Packet, cause: str) -> None:
        message = f"stream 0x{packet.ssrc:08X} cannot be played: {cause}"
        if message not in self.refusals and len(self.refusals) < _MAX_WARNINGS:
            self.refusals.append(message)
            logging.getLogger(__name__).warning("%s", message)
