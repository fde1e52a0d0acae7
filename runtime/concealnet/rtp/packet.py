"""The RTP header (RFC 3550, section 5.1)."""

import struct
from dataclasses import dataclass

COMFORT_NOISE = 13  # RFC 3389's payload type
EVENT_BYTES = 4  # of a DTMF event (RFC 4733)
_HEADER = struct.Struct("!BBHII")
_VERSION = 2
_PLAIN_FLAGS = _VERSION << 6  # no padding, extension or contributing sources
_RTCP_TYPES = frozenset(range(192, 224))  # RFC 5761, section 4


@dataclass(slots=True)
class Packet:
    payload_type: int
    marker: bool
    sequence: int
    timestamp: int
    ssrc: int
    payload: bytes
    arrival_seconds: float


def is_rtcp(datagram: bytes) -> bool:
    return len(datagram) >= 8 and datagram[0] >> 6 == _VERSION and datagram[1] in _RTCP_TYPES


def parse(datagram: bytes, arrival_seconds: float) -> Packet | None:
    """None unless `datagram` is well-formed RTP."""
    try:
        flags, kind, sequence, timestamp, ssrc = _HEADER.unpack_from(datagram)
    except struct.error:
        return None
    payload = datagram[_HEADER.size :] if flags == _PLAIN_FLAGS else _payload(datagram, flags)
    if payload is None or kind in _RTCP_TYPES:
        return None
    return Packet(kind & 0x7F, kind > 0x7F, sequence, timestamp, ssrc, payload, arrival_seconds)


def _payload(datagram: bytes, flags: int) -> bytes | None:
    start, stop = _HEADER.size + 4 * (flags & 0x0F), len(datagram)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(datagram[start + 2 : start + 4])
    if flags & 0x20:
        stop -= datagram[-1] or stop  # The padding's count includes itself, so it cannot be 0.
    return datagram[start:stop] if flags >> 6 == _VERSION and start <= stop else None


def sequence_step(earlier: Packet, later: Packet) -> int:
    """Signed, and right across a wrap."""
    return (later.sequence - earlier.sequence + 0x8000) % 0x10000 - 0x8000


def packets_apart(earlier: Packet, later: Packet) -> int:
    """The sequence step. Where the numbering stands still, packets with different timestamps count as neighbours."""
    return sequence_step(earlier, later) or int(earlier.timestamp != later.timestamp)


def timestamp_step(earlier: Packet, later: Packet) -> int:
    """Signed, and right across a wrap."""
    return (later.timestamp - earlier.timestamp + 0x8000_0000) % 0x1_0000_0000 - 0x8000_0000
