import gc
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from concealnet.rtp import Receiver, l16
from concealnet.rtp.packet import parse
from rtp_calls import call, rtp, speech

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


@seeded
@given(st.integers(0x80, 0xBF), st.binary(max_size=90))
def test_any_bytes_parse_to_a_part_of_themselves_or_to_nothing(first, rest):
    packet = parse(bytes([first]) + rest, 0.0)
    assert packet is None or packet.payload in rest[11:]


def _hostile_datagrams(rng):
    """A call in which every field now and then jumps, and some datagrams are cut, flipped or noise."""
    sequence = timestamp = ssrc = kind = 0
    while True:
        sequence += int(rng.choice([1, 0, -3, 5, 200, -200, 20000], p=[0.85, 0.03, 0.04, 0.05, 0.01, 0.01, 0.01]))
        timestamp += int(rng.choice([160, 0, -500, 7000, 2**31], p=[0.9, 0.03, 0.03, 0.03, 0.01]))
        if rng.random() < 0.02:
            ssrc, kind = int(rng.integers(2**32)), int(rng.choice([0, 8, 10, 97]))
        payload = rng.bytes(int(rng.choice([160, 0, 1, 4, 33, 1400], p=[0.8, 0.04, 0.04, 0.04, 0.07, 0.01])))
        other = int(rng.choice([13, 101, 97, 18]))
        datagram = bytearray(rtp(sequence, timestamp, payload, other if rng.random() < 0.05 else kind, ssrc))
        if rng.random() < 0.05:
            datagram[rng.integers(12)] = rng.integers(256)
        yield datagram[: rng.integers(20)] if rng.random() < 0.03 else datagram


@pytest.mark.parametrize("seed", range(8))
def test_no_input_crashes_or_wedges_the_receiver(model, seed):
    rng = np.random.default_rng(seed)
    receiver = Receiver(model, 8000, {97: l16(16000)}, seed % 2 * 40, 300)
    datagrams = _hostile_datagrams(rng)
    for _ in range(150):
        for _ in range(rng.choice([0, 1, 1, 1, 2, 30])):
            receiver.push(next(datagrams))
        wanted = int(rng.choice([0, 1, 160, 333]))
        audio, flags = receiver.pull_flagged(wanted)
        assert (audio.dtype, len(audio), len(flags)) == (np.int16, wanted, wanted)
        assert receiver.stats.buffered_ms <= 300 + 2 * 175 + 40
    for _, datagram in call(np.full(32000, 988, np.int16), ssrc=1):
        receiver.push(datagram)
        audio = receiver.pull(160)
    assert (audio == 988).all()


def _retained_bytes():
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def test_memory_is_bounded_under_a_flood(model):
    receiver, sizes = Receiver(model), []
    tracemalloc.start()
    for lap in range(3):
        for index in range(lap * 1500, (lap + 1) * 1500):
            receiver.push(rtp(2 * index, 0, bytes(160)))
            receiver.push(rtp(2 * index + 1, 0, bytes(4), 101))
            receiver.push(rtp(index, index, bytes(160), ssrc=index))
        sizes.append(_retained_bytes())
    tracemalloc.stop()
    assert sizes[2] - sizes[1] < 20_000


@pytest.mark.slow
def test_a_long_rough_call_keeps_its_delay_and_its_count(model):
    rng, receiver = np.random.default_rng(0), Receiver(model)
    sent = call(speech(1400), sequence=60000, timestamp=2**32 - 10**6)
    kept = [packet for index, packet in enumerate(sent) if index in (0, len(sent) - 1) or rng.random() > 0.02]
    arrivals = sorted(((seconds * 1.0002 + rng.exponential(0.01) * bool(seconds), data) for seconds, data in kept))[
        ::-1
    ]
    tick = 0
    while arrivals:
        while arrivals and arrivals[-1][0] <= tick / 50:
            receiver.push(arrivals.pop()[1])
        receiver.pull(160)
        tick += 1
        assert tick % 50 or receiver.stats.delay_ms <= 120
    assert receiver.stats.lost == len(sent) - len(kept)
    assert receiver.stats.late < len(sent) / 100
