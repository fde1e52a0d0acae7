"""A recording equals `repair` of a capture of the same call."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet_apps.listen.server import ListenOptions, RtpServer
from concealnet_apps.listen.sinks import file_sink
from concealnet_apps.listen.udp import bind
from concealnet_cli.main import main
from rtp_calls import LOOPBACK, call, encode_l16, on_port, rtp, send_in_real_time, speech, without, write_capture
from speech_coders import opus_payloads

LOST = {7, 30, 31, 32, 60}


def record(path, sender, packets, sinks=(), **options):
    with bind(LOOPBACK, 0) as udp, file_sink(path, False) as file, ThreadPoolExecutor(1) as pool:
        server = RtpServer(udp, concealnet.load(), ListenOptions(**{"idle_seconds": 0.5, **options}))
        pool.submit(send_in_real_time, sender, sorted(packets, key=lambda timed: timed[0]), udp.getsockname())
        status = server.run(sinks, file, threading.Event(), lambda status: None)
    return soundfile.read(path, dtype="int16"), status


def repaired(folder, packets):
    capture = write_capture(folder / "call.pcap", on_port(packets))
    assert main(["repair", str(capture), "-o", str(folder / "repaired.wav")]) == 0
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
