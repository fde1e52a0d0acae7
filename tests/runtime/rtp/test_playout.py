import numpy as np
import pytest

from concealnet.rtp import Receiver, l16
from odd_senders import jittered
from rtp_calls import PACKET, as_ulaw, call, encode_l16, play, speech, without


def stalled(packets, start, seconds):
    return [(start + seconds if start <= at < start + seconds else at, data) for at, data in packets]


def test_by_default_a_clean_call_is_exact_and_20_ms_late(model):
    out, _ = play(Receiver(model), call(speech(1)), 1.02)
    assert np.array_equal(out[PACKET:], as_ulaw(speech(1)))


def test_a_whole_gap_is_concealed_from_both_sides(model):
    audio = as_ulaw(speech(1))
    out, _ = play(Receiver(model, min_delay_ms=120), without(call(audio), range(30, 34)), 1.12, pull=80)
    stream = model.stream(8000)
    stream.process(audio[:4800])
    assert np.array_equal(out[960:][4800:5440], stream.conceal(640, next_packet=audio[5440:5760]))


def test_the_buffer_grows_with_jitter_and_shrinks_after_it(model):
    packets, receiver, delays = call(speech(20)), Receiver(model), []
    _, flags = play(receiver, jittered(packets[:400], 0.15) + packets[400:], 20, delays=delays)
    assert flags[3 * 8000 : 8 * 8000].mean() < 0.02
    assert delays[350] > 55
    assert 10 <= delays[-1] <= 45


@pytest.mark.parametrize("stall", [0.15, 0.5, 0.9])
def test_speech_that_a_stall_held_back_is_played_and_then_caught_up(model, stall):
    receiver, delays = Receiver(model), []
    play(receiver, stalled(call(speech(10)), 2, stall), 10, delays=delays)
    stats = receiver.stats
    assert (stats.lost, stats.late, stats.discarded) == (0, 0, 0)
    assert max(delays) > 800 * stall - 40
    assert delays[-1] <= 45


@pytest.mark.parametrize("hertz", [90, 200, 440])
def test_catching_up_keeps_a_tone_pure(model, hertz):
    tone = np.rint(8000 * np.sin(np.arange(7 * 16000) * (2 * np.pi * hertz / 16000))).astype(np.int16)
    receiver = Receiver(model, 16000, {97: l16(16000)})
    out, _ = play(receiver, stalled(call(tone, 320, encode_l16, 16000, kind=97), 1, 0.4), 7, pull=160)
    power = np.abs(np.fft.rfft(out[2 * 16000 : 6 * 16000] * np.hanning(4 * 16000))) ** 2
    assert power[4 * (hertz - 5) : 4 * (hertz + 5)].sum() > 0.999 * power.sum()
    assert receiver.stats.delay_ms <= 45


def test_a_stall_longer_than_the_buffer_drops_the_oldest_and_counts_them(model):
    receiver = Receiver(model)
    play(receiver, stalled(call(speech(12)), 1, 3), 12)
    assert (receiver.stats.lost, receiver.stats.discarded) == (0, 100)
    assert receiver.stats.delay_ms <= 45


def test_a_sender_of_bursts_gets_the_delay_that_it_needs(model):
    packets = [(np.ceil(at / 0.2) * 0.2, data) for at, data in call(speech(8))]
    _, flags = play(Receiver(model), packets, 8)
    assert not flags[2 * 8000 :].any()


@pytest.mark.parametrize("pace", [0.995, 1.005])
def test_clock_drift_is_taken_out(model, pace):
    receiver, delays = Receiver(model), []
    _, flags = play(receiver, [(seconds * pace, data) for seconds, data in call(speech(41))], 40, delays=delays)
    assert max(delays) <= 80
    assert flags.mean() < 0.008
    assert (receiver.stats.lost, receiver.stats.late, receiver.stats.discarded) == (0, 0, 0)
