"""Hours of audio through one stream and one receiver. CONCEALNET_SOAK_HOURS sets how many."""

import os
from itertools import chain

import numpy as np
import pytest

import concealnet
from concealnet.rtp.codecs.g711 import encode_ulaw
from concealnet_benchmarks.call.networks import NETWORKS
from concealnet_benchmarks.harness.machine import resident_megabytes
from concealnet_data.simulation.markov import MarkovLoss
from rtp_calls import PACKET, as_ulaw, rtp, speech
from speech_coders import opus_payloads

pytestmark = pytest.mark.slow

MINUTES = max(round(float(os.environ.get("CONCEALNET_SOAK_HOURS", 0.5)) * 60), 5)
PACKETS = 3000  # a minute's
LOST = MarkovLoss(0.5, 0.997).packets(PACKETS, np.random.default_rng(0))
LOST[-50:] = False


def assert_flat(megabytes):
    assert None in megabytes or max(megabytes[3:]) - megabytes[3] < 1


def test_each_minute_of_a_stream_equals_the_second():
    """In C, where that is built. A tenth is lost, and in each minute's second half the next packet is in hand."""
    lost = MarkovLoss(0.5, 0.945).packets(PACKETS, np.random.default_rng(0))
    lost[-50:] = False
    packets = speech(60, 16000).reshape(PACKETS, -1)
    stream, played, megabytes = concealnet.load().stream(), np.empty_like(packets), []
    following = [None if at < PACKETS // 2 or lost[at] else packets[at] for at in range(1, PACKETS)]
    turns = list(zip(lost.tolist(), packets, played, [*following, None], strict=True))
    for minute in range(MINUTES):
        for is_lost, packet, out, next_packet in turns:
            stream.conceal(len(out), out, next_packet) if is_lost else stream.process(packet, out)
        if minute <= 1:
            expected = played.copy()
        assert np.array_equal(played, expected), minute
        megabytes.append(resident_megabytes())
    assert played[lost].any()
    assert np.array_equal(played[-40:], packets[-40:])
    assert stream.stats.concealed_samples == MINUTES * packets[lost].size
    assert_flat(megabytes)


def test_a_receiver_keeps_its_delay_while_the_clocks_drift_apart():
    """The sender's clock is 100 ppm fast for the first half, and as slow for the second. Its counters wrap."""
    audio = speech(60)
    payloads = [encode_ulaw(packet) for packet in audio.reshape(PACKETS, -1)]
    probes = {index: as_ulaw(audio[index * PACKET :][:PACKET]).tobytes() for index in range(PACKETS - 40, PACKETS - 10)}
    receiver, megabytes = concealnet.rtp.Receiver(), []
    for minute in range(MINUTES):
        slip, played = -1 if minute < MINUTES // 2 else 1, []
        for index, lost in enumerate(LOST.tolist()):
            number = minute * PACKETS + index
            if not lost:
                receiver.push(rtp(number - 5000, (number - 7000) * PACKET, payloads[index]))
            played.append(receiver.pull(PACKET + slip * (index % 62 == 0)))
        delays = [np.concatenate(played[index:]).tobytes().find(probe) / 16 for index, probe in probes.items()]
        assert 0 <= np.median(delays) <= 60, minute
        megabytes.append(resident_megabytes())
    stats = receiver.stats
    assert (stats.received, stats.lost) == (MINUTES * (~LOST).sum(), MINUTES * LOST.sum())
    assert (stats.late, stats.discarded) == (0, 0)
    assert_flat(megabytes)


def test_an_opus_receiver_on_a_rough_network_keeps_its_level_delay_and_memory():
    """Each minute has loss, jitter and stalls of its own, and the counters wrap. Long packets keep a day quick."""
    packets, ticks_a_packet = 1000, 6
    audio, played = speech(60, 16000), np.empty((packets, 960), np.int16)
    payloads, rng = opus_payloads(audio, 16000, 60, fec=True, bitrate=20000), np.random.default_rng(0)
    receiver, megabytes, delays, arrived = concealnet.rtp.Receiver(None, 16000, {111: concealnet.rtp.opus()}), [], [], 0
    for minute in range(MINUTES):
        numbers = range(minute * packets - 5000, (minute + 1) * packets - 5000)
        datagrams = [rtp(number, number * 2880, each, 111) for number, each in zip(numbers, payloads, strict=True)]
        ticks = NETWORKS["wifi"].carry(datagrams, 0.06, rng)
        for index in range(packets):
            start = index * ticks_a_packet
            for datagram in chain(*ticks[start : start + ticks_a_packet if index < packets - 1 else None]):
                receiver.push(datagram)
                arrived += 1
            played[index] = receiver.pull(960)
        # Of all samples, `std` makes an 8 MB copy, which the allocator may keep and which would pass for a leak.
        assert played[:, ::31].std() == pytest.approx(audio[::31].std(), rel=0.1), minute
        delays.append(receiver.stats.delay_ms)
        megabytes.append(resident_megabytes())
    stats = receiver.stats
    assert (stats.received, stats.discarded, stats.malformed) == (arrived, 0, 0)
    assert stats.lost == pytest.approx(MINUTES * packets - arrived, abs=10)
    assert np.median(delays[-10:]) <= 100
    assert_flat(megabytes)
