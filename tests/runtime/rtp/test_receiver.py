import threading
from functools import partial

import numpy as np
import pytest

import concealnet
from concealnet.rtp import Codec, l16
from concealnet.rtp.codecs import g711
from rtp_calls import PACKET, as_ulaw, call, encode_l16, play, rtp, speech, without

DELAY = 320
Receiver = partial(concealnet.rtp.Receiver, min_delay_ms=40)
FADE = 40


def late(packets, seconds_by_index):
    return [(seconds + seconds_by_index.get(index, 0), data) for index, (seconds, data) in enumerate(packets)]


@pytest.mark.parametrize("pull", [1, 80, 160])
def test_a_clean_call_comes_out_exact_across_wraps(model, pull):
    audio, receiver = speech(1), Receiver(model)
    out, flags = play(receiver, call(audio, sequence=65520, timestamp=2**32 - 1000), 1.04, pull)
    assert np.array_equal(out, np.concatenate([np.zeros(DELAY), as_ulaw(audio)]))
    assert not flags.any()
    assert (receiver.stats.received, receiver.stats.lost, receiver.stats.delay_ms) == (50, 0, 40)


def test_pcma_and_l16(model):
    audio = speech(0.4)
    out, _ = play(Receiver(model), call(audio, encode=g711.encode_alaw, kind=8), 0.44)
    assert np.array_equal(out[DELAY:], g711.decode_alaw(g711.encode_alaw(audio)))
    out, _ = play(Receiver(model, 16000, {97: l16(16000)}), call(audio, 320, encode_l16, 16000, kind=97), 0.24, 320)
    assert np.array_equal(out[2 * DELAY :], audio)


def test_a_lost_packet_is_concealed_from_both_sides(model):
    audio, receiver = as_ulaw(speech(1)), Receiver(model)
    out, flags = play(receiver, without(call(audio), {30}), 1.04)
    stream = model.stream(8000)
    stream.process(audio[:4800])
    assert np.array_equal(out[DELAY:][4800:4960], stream.conceal(PACKET, next_packet=audio[4960:5280]))
    assert np.array_equal(np.flatnonzero(flags[DELAY:]), np.arange(4800, 4960))
    assert np.array_equal(out[DELAY:][4960 + FADE :], audio[4960 + FADE :])
    assert (receiver.stats.lost, receiver.stats.concealed_ms) == (1, 20)


def test_a_long_burst_adds_no_delay(model):
    audio, receiver = as_ulaw(speech(3)), Receiver(model)
    out, _ = play(receiver, without(call(audio), range(30, 100)), 3.04)
    assert np.array_equal(out[DELAY:][16000 + FADE :], audio[16000 + FADE :])
    assert receiver.stats.lost == 70


def test_reordering_and_duplicates_cost_nothing(model):
    audio, receiver = speech(2), Receiver(model)
    packets = call(audio)
    out, _ = play(receiver, late(packets, {70: 0.03}) + packets[10:13], 2.04)
    assert np.array_equal(out[DELAY:], as_ulaw(audio))
    assert (receiver.stats.duplicates, receiver.stats.lost, receiver.stats.late) == (3, -3, 0)


@pytest.mark.parametrize("seconds", [0.3, 3])
def test_late_packets_are_concealed_but_not_lost(model, seconds):
    audio, receiver = as_ulaw(speech(6)), Receiver(model)
    out, flags = play(receiver, late(call(audio), {120: seconds, 121: seconds}), 6.04)
    assert (receiver.stats.late, receiver.stats.lost, flags.sum()) == (2, 0, 2 * PACKET)
    assert np.array_equal(out[-8000:], audio[-8000:])


def test_packet_sizes_may_change(model):
    audio = speech(1.2)
    packets = call(audio[:3200]) + call(audio[3200:5600], 240, sequence=20, timestamp=3200, start=0.4)
    packets += call(audio[5600:], 80, sequence=30, timestamp=5600, start=0.7)
    out, _ = play(Receiver(model), packets, 1.24, 80)
    assert np.array_equal(out[DELAY:], as_ulaw(audio))


def _paused_call(audio, between):
    first = call(audio[:4000])
    return first + between + call(audio[4000:], sequence=25 + len(between), timestamp=12000, start=1.5, marker=True)


@pytest.mark.parametrize(
    ("between", "level"),
    [
        ([], 0),
        ([(0.5, rtp(25, 4000, bytes([50]), 13))], 32768 * 10**-2.5),
        ([(0.5 + index / 50, rtp(25 + index, 4000, b"\x05\x0a\x01\x40", 101)) for index in range(8)], 0),
    ],
    ids=["dtx", "comfort noise", "dtmf"],
)
def test_pauses_are_not_loss(model, between, level):
    audio, receiver = as_ulaw(speech(1)), Receiver(model)
    out, flags = play(receiver, _paused_call(audio, between), 2.04)
    assert (receiver.stats.lost, receiver.stats.unsupported) == (0, 0)
    assert np.array_equal(out[DELAY:][12000:], audio[4000:])
    assert out[9000:12000].std() == pytest.approx(level, rel=0.1)
    assert not between or not flags.any()


def test_loss_is_concealed_while_dtmf_runs_beside_the_audio(model):
    audio, packets = as_ulaw(speech(1)), []
    for index in range(50):
        packets.append((index / 50, rtp(2 * index, index * PACKET, g711.encode_ulaw(audio[index * PACKET :][:PACKET]))))
        packets.append((index / 50, rtp(2 * index + 1, 0, b"\x05\x0a\x01\x40", 101)))
    _, flags = play(Receiver(model), without(packets, {60}), 1.04)
    assert np.array_equal(np.flatnonzero(flags[DELAY:]), np.arange(4800, 4960))


@pytest.mark.parametrize(
    "change",
    [
        {"ssrc": 7, "sequence": 40000, "timestamp": 123},
        {"sequence": 30000, "timestamp": 8000},
        {"sequence": 50, "timestamp": 2**30},
        {"sequence": 50, "timestamp": 5},
    ],
)
def test_a_sender_may_start_afresh(model, change):
    audio, receiver = as_ulaw(speech(2)), Receiver(model)
    out, _ = play(receiver, call(audio[:8000]) + call(audio[8000:], start=1, **change), 2.04)
    assert np.array_equal(out[DELAY:], audio)
    assert (receiver.stats.received, receiver.stats.lost) == (100, 0)


def test_codecs_at_other_rates_are_converted_without_clicks(model):
    def tone(rate):
        return np.rint(8000 * np.sin(np.arange(rate) * (2 * np.pi * 400 / rate))).astype(np.int16)

    packets = call(tone(8000), 100, encode_l16, kind=96)
    packets += call(tone(16000), 320, encode_l16, 16000, kind=97, sequence=80, timestamp=8000, start=1)
    out, _ = play(Receiver(model, 48000, {96: l16(8000), 97: l16(16000)}), packets, 2, 480)
    for part in (out[9600:43200], out[57600:91200]):
        power = np.abs(np.fft.rfft(part)) ** 2
        assert power[280] > 0.9999 * power.sum()


def test_a_plugged_in_decoder_gets_payloads_in_order_and_may_fail(model):
    seen = []

    def decode(payload):
        seen.append(payload[0])
        return np.full(320, 6000 // (payload[0] - 3), np.int16)

    receiver = Receiver(model, 16000, {96: Codec("test", 16000, lambda: decode, clock_rate=8000)})
    packets = [(index / 50, rtp(index, index * 160, bytes([index]), 96)) for index in range(6)]
    out, flags = play(receiver, late(packets, {1: 0.021}), 0.2, 320)
    assert seen == list(range(6))
    assert receiver.stats.malformed == 1
    assert (out[640], out[~flags][-1]) == (-2000, 3000)


def test_headers_may_carry_sources_an_extension_and_padding(model):
    payload, receiver = g711.encode_ulaw(speech(0.02)), Receiver(model, min_delay_ms=0)
    receiver.push(bytearray(b"\xb2" + rtp(0, 0, b"")[1:] + bytes(8) + b"\xbe\xde\0\1abcd" + payload + b"\0\0\3"))
    assert np.array_equal(receiver.pull(PACKET), g711.decode_ulaw(payload))


def test_what_is_not_audio_is_counted_and_dropped(model):
    good, receiver = rtp(0, 0, bytes(20)), Receiver(model)
    malformed = [b"", good[:11], b"\x40" + good[1:], b"\x8f" + good[1:], b"\xa0" + good[1:], b"\x90" + good[1:14]]
    for datagram in [*malformed, b"\x80\xc9\0\1abcd", rtp(0, 0, bytes(20), 18)]:
        receiver.push(datagram)
    stats = receiver.stats
    assert (stats.malformed, stats.rtcp, stats.unsupported, stats.received) == (6, 1, 1, 0)
    assert not receiver.pull(800).any()


def test_the_buffer_is_bounded_when_nothing_is_pulled(model):
    receiver = Receiver(model, max_delay_ms=200)
    for _, datagram in call(speech(10)):
        receiver.push(datagram)
    assert (receiver.stats.buffered_ms, receiver.stats.discarded) == (220, 489)


def test_one_thread_may_push_while_another_pulls(model):
    receiver = Receiver(model)
    pusher = threading.Thread(target=lambda: [receiver.push(data) for _, data in call(speech(20))])
    pusher.start()
    while pusher.is_alive():
        assert len(receiver.pull(80)) == 80
    assert (receiver.stats.received, receiver.stats.lost) == (1000, 0)


@pytest.mark.parametrize("options", [{"sample_rate": 7000}, {"min_delay_ms": -1}, {"max_delay_ms": float("nan")}])
def test_bad_options_are_refused(model, options):
    with pytest.raises(ValueError, match=r"sample_rate|delay"):
        Receiver(model, **options)


def test_a_codec_may_be_added_during_a_call(model):
    audio, receiver = speech(0.4), Receiver(model)
    receiver.push(rtp(0, 0, bytes(320), 97))
    receiver.add_codecs({97: l16(8000)})
    out, _ = play(receiver, call(audio, encode=encode_l16, kind=97), 0.44)
    assert np.array_equal(out[DELAY:], audio)
    assert receiver.stats.unsupported == 1
