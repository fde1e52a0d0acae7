"""A recording equals `repair` of a capture of the same call."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet.rtp.codecs import libopus
from concealnet_apps.listen.server import ListenOptions, RtpServer
from concealnet_apps.listen.sinks import file_sink
from concealnet_apps.listen.udp import bind
from concealnet_cli.main import main
from rtp_calls import (
    LOOPBACK,
    as_ulaw,
    call,
    encode_l16,
    on_port,
    rtp,
    send_in_real_time,
    speech,
    without,
    write_capture,
)
from speech_coders import frames, g722_payloads, opus_payloads, snr_db, with_red

LOST = {7, 30, 31, 32, 60}


def record(path, sender, packets, sinks=(), **options):
    with bind(LOOPBACK, 0) as udp, file_sink(path, False) as file, ThreadPoolExecutor(1) as pool:
        server = RtpServer(udp, concealnet.load(), ListenOptions(**{"idle_seconds": 0.5, **options}))
        pool.submit(send_in_real_time, sender, sorted(packets, key=lambda timed: timed[0]), udp.getsockname())
        status = server.run(sinks, file, threading.Event(), lambda status: None)
    return soundfile.read(path, dtype="int16"), status


def repaired(folder, packets):
    capture = write_capture(folder / "call.pcap", on_port(packets))
    assert main(["repair", str(capture), "-o", str(folder / "repaired.wav"), "--force"]) == 0
    return soundfile.read(folder / "repaired.wav", dtype="int16")


def opus_call():
    payloads = opus_payloads(speech(2, 16000), 16000)
    return [(index / 50, rtp(index, 960 * index, payload, 111)) for index, payload in enumerate(payloads)]


def stereo_call():
    return call(np.stack([speech(0.6, 44100), -speech(0.6, 44100)], axis=1), 294, encode_l16, 44100, kind=10)


@pytest.mark.parametrize("packets", [lambda: call(speech(4)), opus_call, stereo_call])
def test_a_sender_far_faster_than_real_time(tmp_path, sender, packets):
    sent = [(at / 20, data) for at, data in without(packets(), LOST)]
    (audio, rate), status = record(tmp_path / "live.wav", sender, sent)
    expected, expected_rate = repaired(tmp_path, sent)
    assert rate == expected_rate
    assert np.array_equal(audio, expected)
    assert (status.stats.received, status.stats.lost, status.seconds) == (len(sent), 5, len(audio) / rate)


@pytest.mark.parametrize(
    "timestamp",
    [lambda index: index, lambda index: 3 * index, lambda index: -160 * index, lambda index: 160 * index << 16],
    ids=["count packets", "are slow", "run backwards", "are shifted"],
)
def test_a_sender_whose_timestamps_are_no_use(tmp_path, sender, timestamp):
    packets = [(at, rtp(index, timestamp(index), data[12:])) for index, (at, data) in enumerate(call(speech(0.4)))]
    sent = [(at / 20, data) for at, data in packets]
    (audio, _), _ = record(tmp_path / "live.wav", sender, sent, idle_seconds=0.2)
    assert np.array_equal(audio, as_ulaw(speech(0.4)))
    assert np.array_equal(audio, repaired(tmp_path, sent)[0])
    assert len(repaired(tmp_path, without(packets, {7}))[0]) == len(audio)


def pcmu_then_g722():
    later = g722_payloads(speech(1, 16000))
    packets = call(speech(1)) + [(0, rtp(index, 160 * index, data, 9)) for index, data in enumerate(later, 50)]
    return [(index / 1000, data) for index, (_, data) in enumerate(packets)]


def opus_that_turns_stereo(in_red=False):
    talk, encoder = speech(2, 48000), libopus.Encoder(48000, 64000, channels=2)
    payloads = []
    for index, frame in enumerate(frames(np.stack([talk, talk // 8], axis=1), 960)):
        encoder.set(libopus.SET_FORCE_CHANNELS, 1 + (index >= 70))
        payloads.append(encoder.encode(frame))
    payloads, kind = (with_red(payloads, 111, 960), 63) if in_red else (payloads, 111)
    return [(index / 1000, rtp(index, 960 * index, payload, kind)) for index, payload in enumerate(payloads)]


@pytest.mark.parametrize("name", ["live.wav", "live.flac"])
@pytest.mark.parametrize("sinks", [[], [lambda rate: nullcontext(lambda *block: None)]], ids=["alone", "played"])
def test_a_change_to_a_wider_codec_is_recorded_at_its_rate(tmp_path, sender, sinks, name):
    sent = without(pcmu_then_g722(), LOST)
    (audio, rate), status = record(tmp_path / name, sender, sent, sinks, idle_seconds=0.2, max_delay_ms=100)
    assert [each.name for each in tmp_path.iterdir()] == [name]
    assert np.array_equal(audio, repaired(tmp_path, sent)[0])
    assert rate == 16000
    assert sinks or (status.sample_rate, status.stats.received, status.stats.concealed_ms) == (16000, 95, 100)


@pytest.mark.parametrize("in_red", [False, True])
def test_opus_that_turns_stereo_keeps_its_sides(tmp_path, sender, in_red):
    sent = without(opus_that_turns_stereo(in_red), LOST)
    (audio, _), _ = record(tmp_path / "live.wav", sender, sent, idle_seconds=0.2)
    left, right = audio[-20000:].std(axis=0)
    assert left > 4 * right > 0
    assert np.array_equal(audio, repaired(tmp_path, sent)[0])


def test_a_long_call_with_dtmf_and_a_pause_is_written_again_whole(tmp_path, sender):
    narrow = call(speech(6))
    digit = [(6 + index / 50, rtp(300 + index, 48000, bytes([1, 10, 0, 160]), 101)) for index in range(10)]
    wide = g722_payloads(speech(6, 16000))
    later = [(6.5 + index / 50, rtp(310 + index, 52000 + 160 * index, data, 9)) for index, data in enumerate(wide)]
    sent = [(at / 50, data) for at, data in without(narrow + digit + later, {*LOST, 400, 401})]
    (audio, rate), _ = record(tmp_path / "live.wav", sender, sent, idle_seconds=0.2)
    assert len(audio) == pytest.approx(12.5 * rate, abs=160)
    assert np.array_equal(audio, repaired(tmp_path, sent)[0])


def test_a_wider_sender_that_is_not_recorded_leaves_the_rate_alone(tmp_path, sender):
    rival = [(0.1, rtp(index, 160 * index, data, 9, 9)) for index, data in enumerate(g722_payloads(speech(0.1, 16000)))]
    (audio, rate), _ = record(tmp_path / "live.wav", sender, call(speech(0.4)) + rival, idle_seconds=0.2)
    assert (rate, audio.tolist()) == (8000, as_ulaw(speech(0.4)).tolist())


def test_a_rate_that_was_asked_for_stays(tmp_path, sender):
    (audio, rate), _ = record(tmp_path / "live.wav", sender, pcmu_then_g722(), sample_rate=8000)
    assert (rate, len(audio)) == (8000, 16000)
    assert np.array_equal(audio[:8000], as_ulaw(speech(1)))
    assert max(snr_db(speech(0.99), audio[8000 + delay :][:7920]) for delay in range(80)) > 15


def test_a_change_of_codec_equals_repair_at_the_higher_rate(tmp_path, sender):
    (audio, _), _ = record(tmp_path / "live.wav", sender, pcmu_then_g722(), sample_rate=16000)
    assert np.array_equal(audio, repaired(tmp_path, pcmu_then_g722())[0])


def test_the_next_sender_is_recorded_too(tmp_path, sender):
    sent = [(0, data) for _, data in call(speech(1)) + call(speech(1), ssrc=9)]
    (audio, _), status = record(tmp_path / "live.wav", sender, sent)
    assert np.array_equal(audio[:8000], audio[-8000:])
    assert (status.stats.ssrc, status.stats.received, status.stats.other_senders) == (9, 100, 0)


@pytest.mark.slow
def test_a_stall_that_overflows_the_live_buffer_costs_the_recording_nothing(tmp_path, sender):
    sent = [(4 if 1 <= at < 4 else at, data) for at, data in without(call(speech(5)), LOST)]
    sinks = [lambda rate: nullcontext(lambda *block: None)]
    (audio, _), status = record(tmp_path / "live.wav", sender, sent, sinks, idle_seconds=4)
    assert np.array_equal(audio, repaired(tmp_path, sent)[0])
    assert (len(audio), status.stats.discarded > 50) == (5 * 8000, True)
