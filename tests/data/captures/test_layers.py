import struct

import dpkt
import numpy as np
import pytest

from concealnet_data.captures.datagrams import read_datagrams
from rtp_calls import LINKS, ip_packet

ethernet, vlan = LINKS["ethernet"][1], LINKS["vlan"][1]
DATA = bytes(range(200))


def outer(protocol, data, version=4, **fields):
    if version == 6:
        return bytes(dpkt.ip6.IP6(src=bytes(16), dst=bytes(16), nxt=protocol, plen=len(data), data=data))
    return bytes(dpkt.ip.IP(p=protocol, data=data, **fields))


def gre(kind, data, flags=0):
    return struct.pack("!BxH", flags, kind) + bytes(4 * flags.bit_count()) + data


def vxlan(ip, port=4789):
    data = b"\x08\0\0\0\0\0\x2a\0" + ethernet(ip)
    return outer(17, struct.pack("!4H", 50000, port, 8 + len(data), 0) + data)


def pppoe(ip, tag=b""):
    ppp = (b"\0\x21" if ip[0] >> 4 == 4 else b"\0\x57") + ip
    return bytes(12) + tag + b"\x88\x64\x11\0\0\1" + len(ppp).to_bytes(2) + ppp


def in_gre(ip, flags=0):
    return gre(0x0800 if ip[0] >> 4 == 4 else 0x86DD, ip, flags)


FRAMES = {
    "ip in ip": lambda ip: ethernet(outer(4 if ip[0] >> 4 == 4 else 41, ip)),
    "ip in ipv6": lambda ip: ethernet(outer(4 if ip[0] >> 4 == 4 else 41, ip, 6)),
    "gre": lambda ip: ethernet(outer(47, in_gre(ip))),
    "gre with options, over ipv6": lambda ip: ethernet(outer(47, in_gre(ip, 0xB0), 6)),
    "gre bridge": lambda ip: ethernet(outer(47, gre(0x6558, vlan(ip), 0x20))),
    "erspan 1": lambda ip: ethernet(outer(47, gre(0x88BE, ethernet(ip)))),
    "erspan 2": lambda ip: ethernet(outer(47, gre(0x88BE, b"\x10" + bytes(7) + vlan(ip), 0x10))),
    "erspan 3": lambda ip: ethernet(outer(47, gre(0x22EB, b"\x20" + bytes(11) + ethernet(ip), 0x10))),
    "erspan 3, subheader": lambda ip: ethernet(outer(47, gre(0x22EB, bytes(11) + b"\1" + bytes(8) + ethernet(ip)))),
    "vxlan": lambda ip: ethernet(vxlan(ip)),
    "vxlan on another port": lambda ip: vlan(vxlan(ip, 8472)),
    "pppoe": pppoe,
    "pppoe in a vlan": lambda ip: pppoe(ip, b"\x81\0\0\7"),
    "mpls": lambda ip: bytes(12) + b"\x88\x47\0\1\1\x40" + ip,
    "vxlan in pppoe in erspan": lambda ip: ethernet(outer(47, gre(0x88BE, pppoe(vxlan(ip))))),
}


def datagrams(frames):
    return list(read_datagrams([(0.0, 1, frame) for frame in frames], set()))


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize("name", FRAMES)
def test_the_innermost_datagram_is_read(name, version):
    packet = bytes(ip_packet(DATA, version=version))
    assert datagrams([FRAMES[name](packet)]) == datagrams([ethernet(packet)])
    assert datagrams([FRAMES[name](packet)])[0].data == DATA
    assert datagrams([FRAMES[name](packet)[:-9]])[0].is_cut


def test_a_tunnels_own_fragments_are_joined():
    whole = in_gre(bytes(ip_packet(DATA)))
    parts = [outer(47, whole[:96], id=7, mf=1), outer(47, whole[96:], id=7, offset=12)]
    assert [each.data for each in datagrams(map(ethernet, parts))] == [DATA]


def test_endless_nesting_is_skipped():
    packet = bytes(ip_packet(DATA))
    for _ in range(2000):
        packet = outer(4, packet)
    assert not datagrams([ethernet(packet), (bytes(12) + b"\x65\x58") * 4000])


@pytest.mark.parametrize("name", FRAMES)
def test_damaged_frames_are_read_or_skipped(name):
    rng, frames = np.random.default_rng(0), []
    for version in (4, 6) * 300:
        frame = np.frombuffer(FRAMES[name](bytes(ip_packet(DATA[:8], version=version))), np.uint8).copy()
        frame[rng.integers(12, len(frame), 3)] = rng.choice([0, 1, 4, 17, 41, 43, 44, 47, 50, 60, 0x81, 255], 3)
        frames.append(frame[: rng.integers(2 * len(frame))].tobytes())
    read = datagrams(frames)
    assert 50 < len(read) < len(frames)
    assert all(isinstance(each.data, bytes) for each in read)


def test_the_quick_reader_agrees_with_the_general_one():
    rng, frames = np.random.default_rng(0), []
    for _ in range(3000):
        frame = np.frombuffer(ethernet(bytes(ip_packet(DATA[:20]))) + bytes(4), np.uint8).copy()
        frame[rng.integers(14, 42)] = rng.choice([0, 6, 0x20, 0x40, 0x46, rng.integers(256)])
        frames.append(frame[: rng.integers(40, 120)].tobytes())
    tagged = [frame[:12] + b"\x81\0\0\5" + frame[12:] for frame in frames]
    assert datagrams(frames) == datagrams(tagged)
