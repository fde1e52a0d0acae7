"""From captured frames to UDP datagrams and TCP segments."""

import ipaddress
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import dpkt
from dpkt.ip import IP, IP_PROTO_FRAGMENT, IP_PROTO_TCP, IP_PROTO_UDP
from dpkt.ip6 import IP6
from dpkt.tcp import TCP
from dpkt.udp import UDP

from .frames import Frame
from .layers import ETHERNET, LINK_LAYERS, TUNNELS, VXLAN_FLAGS, inside_vxlan

Endpoint = tuple[bytes, int]  # a packed address and a port
_IP4_HEADER_BYTES, _UDP_HEADER_BYTES = 20, 8
_PLAIN_HEADERS = struct.Struct("!12x 3sxH2xHxB2x4s4s HHH2x")  # Ethernet, IPv4 and UDP
_PLAIN_IP4 = b"\x08\x00\x45"  # the EtherType, and a header without options
_FRAGMENT_BITS = 0x3FFF
_MAX_PARTIAL_DATAGRAMS = 256
_MAX_NESTING = 8


class Datagram(NamedTuple):
    seconds: float
    source: Endpoint
    destination: Endpoint
    data: bytes
    is_udp: bool
    is_cut: bool  # by the capture's snapshot length


def endpoint_text(endpoint: Endpoint) -> str:
    address = ipaddress.ip_address(endpoint[0])
    return f"{address}:{endpoint[1]}" if address.version == 4 else f"[{address}]:{endpoint[1]}"


def read_datagrams(frames: Iterable[Frame], unknown_links: set[int]) -> Iterator[Datagram]:
    """Skips other traffic and damaged frames. Adds the link types that it cannot read to `unknown_links`."""
    fragments = _Fragments()
    for seconds, link_type, frame in frames:
        if link_type not in LINK_LAYERS:
            unknown_links.add(link_type)
            continue
        if link_type == ETHERNET and (datagram := _plain_udp(seconds, frame)):
            yield datagram
            continue
        try:
            datagram = _innermost(seconds, LINK_LAYERS[link_type](frame), fragments)
        except (dpkt.UnpackError, struct.error, LookupError, AttributeError, RecursionError):  # dpkt raises them all.
            continue
        if datagram:
            yield datagram


def _plain_udp(seconds: float, frame: bytes) -> Datagram | None:
    """Nearly all RTP is whole UDP datagrams in plain IPv4 on Ethernet, which one unpack reads far sooner."""
    if len(frame) < _PLAIN_HEADERS.size:
        return None
    kind, ip_bytes, fragment, protocol, source, destination, *ports, udp_bytes = _PLAIN_HEADERS.unpack_from(frame)
    data = frame[_PLAIN_HEADERS.size :][: udp_bytes - _UDP_HEADER_BYTES]
    is_plain = kind == _PLAIN_IP4 and protocol == IP_PROTO_UDP and not fragment & _FRAGMENT_BITS
    is_whole = ip_bytes - _IP4_HEADER_BYTES == udp_bytes == len(data) + _UDP_HEADER_BYTES
    if not (is_plain and is_whole) or data.startswith(VXLAN_FLAGS):
        return None
    return Datagram(seconds, (source, ports[0]), (destination, ports[1]), data, True, False)


def _innermost(seconds: float, packet: Any, fragments: "_Fragments") -> Datagram | None:
    """What an IP packet carries, from inside any tunnels."""
    for _ in range(_MAX_NESTING):
        if not isinstance(packet, IP | IP6) or (payload := fragments.payload(packet)) is None:
            break
        if packet.p in TUNNELS:
            packet = TUNNELS[packet.p](payload)
            continue
        if packet.p not in (IP_PROTO_UDP, IP_PROTO_TCP):
            break
        is_udp = packet.p == IP_PROTO_UDP
        inner = UDP(payload) if is_udp else TCP(payload)
        if not is_udp or (tunnelled := inside_vxlan(inner.data)) is None:
            is_cut = is_udp and len(inner.data) < inner.ulen - _UDP_HEADER_BYTES
            return Datagram(seconds, (packet.src, inner.sport), (packet.dst, inner.dport), inner.data, is_udp, is_cut)
        packet = tunnelled
    return None


class _Fragments:
    """Puts together packets that were larger than the link allows, as wide-band L16, SIP and tunnels often are."""

    def __init__(self) -> None:
        self._partial: dict[tuple[bytes, bytes, int, int], dict[int, tuple[bytes, bool]]] = {}

    def payload(self, packet: Any) -> bytes | None:
        """What an IP packet carries. None for a fragment, until the packet is whole."""
        data: bytes = packet.data
        if isinstance(packet, IP):
            name, offset, more = packet.id, packet.offset, packet.mf
        elif header := packet.extension_hdrs.get(IP_PROTO_FRAGMENT):
            name, offset, more = header.id, header.frag_off, header.m_flag
        else:
            return data
        if not offset and not more:
            return data
        key = packet.src, packet.dst, packet.p, name
        parts = self._partial.setdefault(key, {})
        parts[offset * 8] = data, bool(more)
        if len(self._partial) > _MAX_PARTIAL_DATAGRAMS:
            del self._partial[next(iter(self._partial))]
        whole = b""
        while (part := parts.get(len(whole))) and part[0]:
            whole += part[0]
            if not part[1]:
                self._partial.pop(key, None)
                return whole
        return None
