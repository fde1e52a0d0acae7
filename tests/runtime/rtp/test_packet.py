import struct

import numpy as np

from concealnet.rtp.packet import Packet, parse


def test_csrcs_extensions_and_padding_are_taken_off():
    rng = np.random.default_rng(0)
    for csrcs, words, padding, size in rng.integers(0, 16, (500, 4)).tolist():
        payload, flags = rng.bytes(size), 0x80 | bool(padding) << 5 | bool(words) << 4 | csrcs
        extension = struct.pack("!HH", 0xBEDE, words) + rng.bytes(4 * words) if words else b""
        tail = padding.to_bytes(padding) if padding else b""
        datagram = struct.pack("!BBHII", flags, 0xEF, 7, 8, 9) + rng.bytes(4 * csrcs) + extension + payload + tail
        assert parse(datagram, 1.5) == Packet(111, True, 7, 8, 9, payload, 1.5)


def test_any_datagram_gives_part_of_itself_or_nothing():
    rng, parsed = np.random.default_rng(0), 0
    for _ in range(20000):
        datagram = (bytes([rng.integers(0x70, 0xD0)]) + rng.choice([0, 1, 4, 255], 60).astype("u1").tobytes())[
            : rng.integers(60)
        ]
        if packet := parse(datagram, 0):
            assert packet.payload in datagram[12:]
            parsed += 1
    assert parsed > 1000
