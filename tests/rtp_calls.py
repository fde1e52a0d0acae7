"""Makes up RTP calls, and captures of them."""

import socket
import struct
import time
from collections import deque
from functools import cache

import dpkt
import numpy as np

from concealnet.rtp.codecs import g711
from concealnet_data.audio.reading import bundled_speech, resample

LOOPBACK = "127.0.0.1"
PACKET = 160  # samples of 20 ms at 8 kHz


@cache
def _speech(rate):
    audio = bundled_speech() if rate == 16000 else resample(bundled_speech(), 16000, rate)
    room = np.random.default_rng(0).normal(0, 40, len(audio))
    return np.rint(audio * (16000 / np.abs(audio).max()) + room).astype(np.int16)


def speech(seconds, rate=8000):
    """With room noise, so that no stretch of it equals another."""
    return np.resize(_speech(rate), round(seconds * rate))


def as_ulaw(audio):
    return g711.decode_ulaw(g711.encode_ulaw(audio))


def rtp(sequence, timestamp, payload, kind=0, ssrc=0x1234, marker=False):
    return struct.pack("!BBHII", 0x80, kind | marker << 7, sequence % 2**16, timestamp % 2**32, ssrc) + payload


def encode_l16(audio):
    return audio.astype(">i2").tobytes()


def call(audio, size=PACKET, encode=g711.encode_ulaw, rate=8000, sequence=0, timestamp=0, start=0.0, **header):
    """(seconds, datagram) for each packet, sent on time."""
    return [
        (start + at / rate, rtp(sequence + index, timestamp + at, encode(audio[at : at + size]), **header))
        for index, at in enumerate(range(0, len(audio), size))
    ]


def without(packets, lost):
    return [packet for index, packet in enumerate(packets) if index not in lost]


def play(receiver, packets, seconds, pull=PACKET, delays=None):
    """Pushes each packet at the first pull after its time. Returns the audio and its flags."""
    waiting, pulled = deque(sorted(packets, key=lambda timed: timed[0])), []
    for at in range(0, round(seconds * receiver.sample_rate), pull):
        while waiting and waiting[0][0] <= at / receiver.sample_rate + 1e-9:
            receiver.push(waiting.popleft()[1])
        pulled.append(receiver.pull_flagged(pull))
        if delays is not None:
            delays.append(receiver.stats.delay_ms)
    return map(np.concatenate, zip(*pulled, strict=True))


def send_in_real_time(sender, packets, address):
    started = time.monotonic()
    for seconds, datagram in packets:
        time.sleep(max(started + seconds - time.monotonic(), 0))
        sender.sendto(datagram, address)


def ip_packet(data, port=5004, version=4):
    udp = dpkt.udp.UDP(sport=port + 1000, dport=port, ulen=8 + len(data), data=data)
    if version == 4:
        return dpkt.ip.IP(src=socket.inet_aton("192.0.2.1"), dst=socket.inet_aton("192.0.2.2"), p=17, data=udp)
    source, destination = (socket.inet_pton(socket.AF_INET6, f"2001:db8::{host}") for host in (1, 2))
    return dpkt.ip6.IP6(src=source, dst=destination, nxt=17, hlim=64, plen=len(udp), data=udp)


def _type(packet):
    return b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd"


LINKS = {
    "ethernet": (1, lambda ip: bytes(12) + _type(ip) + ip),
    "vlan": (1, lambda ip: bytes(12) + b"\x81\x00\x00\x05" + _type(ip) + ip),
    "cooked": (113, lambda ip: b"\0\0\0\1\0\6" + bytes(8) + _type(ip) + ip),
    "cooked2": (276, lambda ip: _type(ip) + b"\0\0\0\0\0\1\0\1\0\6" + bytes(8) + ip),
    "loopback": (0, lambda ip: (b"\2\0\0\0" if ip[0] >> 4 == 4 else b"\x1e\0\0\0") + ip),
    "raw": (101, lambda ip: ip),
}


def on_port(packets, port=5004, version=4):
    return [(seconds, bytes(ip_packet(data, port, version))) for seconds, data in packets]


def write_capture(path, ip_packets, link="ethernet", writer=dpkt.pcap.Writer, snapshot=None):
    link_type, frame = LINKS[link]
    with path.open("wb") as file:
        out = writer(file, snaplen=65535, linktype=link_type)
        for seconds, packet in sorted(ip_packets, key=lambda timed: timed[0]):
            out.writepkt(frame(packet)[:snapshot], 1_700_000_000 + seconds)
    return path
