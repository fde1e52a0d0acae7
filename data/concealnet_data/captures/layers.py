"""The link layers and tunnels around an IP packet. Each function gives the packet inside, or else something else."""

from collections.abc import Callable
from typing import Any, ClassVar

from dpkt import ethernet, ip, ip6, ppp

ETHERNET = 1  # its link type
_PPPOE_HEADER_BYTES = 6
_GRE_OPTIONS, _GRE_SEQUENCE = 0xB0, 0x10  # checksum, key and sequence number take 4 bytes each
_ERSPAN_2, _ERSPAN_3 = 0x88BE, 0x22EB  # Type I has type II's number, but no sequence number and no header.
VXLAN_FLAGS, _VXLAN_HEADER_BYTES = b"\x08\0\0\0", 8


# dpkt would parse what these carry at once, and a first fragment does not survive being parsed and packed again.
class _Ip4(ip.IP):  # type: ignore[misc]
    _protosw: ClassVar[dict[int, Any]] = {}


class _Ip6(ip6.IP6):  # type: ignore[misc]
    _protosw: ClassVar[dict[int, Any]] = {}


def _raw_ip(data: bytes) -> Any:
    return _Ip6(data) if data[0] >> 4 == 6 else _Ip4(data)


def _pppoe(data: bytes) -> Any:
    inner = data[_PPPOE_HEADER_BYTES:].removeprefix(b"\0")  # PPP may leave out its protocol's first byte.
    return _raw_ip(inner[1:]) if inner[0] in (ppp.PPP_IP, ppp.PPP_IP6) else None


def _ethernet(frame: bytes) -> Any:
    return _Ethernet(frame).data


class _Ethernet(ethernet.Ethernet):  # type: ignore[misc]
    """dpkt takes VLAN tags and MPLS labels off."""

    _typesw: ClassVar[dict[int, Any]] = {
        ethernet.ETH_TYPE_IP: _Ip4,
        ethernet.ETH_TYPE_IP6: _Ip6,
        ethernet.ETH_TYPE_PPPoE: _pppoe,
        ethernet.ETH_TYPE_TEB: _ethernet,
    }


def _of_type(ether_type: bytes, data: bytes) -> Any:
    return _ethernet(bytes(12) + ether_type + data)


def _gre(data: bytes) -> Any:
    kind, inner = int.from_bytes(data[2:4]), data[4 + 4 * (data[0] & _GRE_OPTIONS).bit_count() :]
    if kind == _ERSPAN_2:
        return _ethernet(inner[8:] if data[0] & _GRE_SEQUENCE else inner)
    if kind == _ERSPAN_3:
        return _ethernet(inner[20:] if inner[11] & 1 else inner[12:])  # The flag announces a subheader.
    return _of_type(data[2:4], inner)


def inside_vxlan(udp_payload: bytes) -> Any:
    """None unless it is VXLAN. Known by its header, because networks choose their own port."""
    if not udp_payload.startswith(VXLAN_FLAGS):
        return None
    return _ethernet(udp_payload[_VXLAN_HEADER_BYTES:])


# By the link types that capture files use, which differ from some platforms' own numbers.
LINK_LAYERS: dict[int, Callable[[bytes], Any]] = {
    ETHERNET: _ethernet,
    **dict.fromkeys((0, 108), lambda frame: _raw_ip(frame[4:])),  # loopback
    **dict.fromkeys((12, 101, 228, 229), _raw_ip),
    51: _pppoe,
    113: lambda frame: _of_type(frame[14:16], frame[16:]),  # Linux cooked
    276: lambda frame: _of_type(frame[:2], frame[20:]),
}
TUNNELS: dict[int, Callable[[bytes], Any]] = {ip.IP_PROTO_IPIP: _Ip4, ip.IP_PROTO_IP6: _Ip6, ip.IP_PROTO_GRE: _gre}
