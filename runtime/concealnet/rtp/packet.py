"""The RTP header (RFC 3550, section 5.1)."""

import struct
from dataclasses import dataclass

COMFORT_NOISE = 13  # RFC 3389's payload type
EVENT_BYTES = 4  # of a DTMF event (RFC 4733)
_HEADER = struct.Struct("!BBHII")
_VERSION = 2
_RTCP_TYPES = range(192, 224)  # RFC 5761, section 4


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
    if len(datagram) < _HEADER.size:
        return None
    flags, kind, sequence, timestamp, ssrc = _HEADER.unpack_from(datagram)
    if flags >> 6 != _VERSION or kind in _RTCP_TYPES:
        return None
    start, stop = _HEADER.size + 4 * (flags & 0x0F), len(datagram)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(datagram[start + 2 : start + 4])
    if flags & 0x20:
        stop -= datagram[-1] or stop  # The padding's count includes itself, so it cannot be 0.
    if start > stop:
        return None
    return Packet(kind & 0x7F, kind > 0x7F, sequence, timestamp, ssrc, datagram[start:stop], arrival_seconds)


def sequence_step(earlier: Packet, later: Packet) -> int:
    """Signed, and right across a wrap."""
    return (later.sequence - earlier.sequence + 0x8000) % 0x10000 - 0x8000


def timestamp_step(earlier: Packet, later: Packet) -> int:
    """Signed, and right across a wrap."""
    return (later.timestamp - earlier.timestamp + 0x8000_0000) % 0x1_0000_0000 - 0x8000_0000
