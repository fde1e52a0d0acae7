import json
import os
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet.rtp.codecs.concealing import Piece
from concealnet_apps.listen.screen import Arrival, Screen
from concealnet_apps.listen.server import ListenOptions, RtpServer
from concealnet_apps.listen.sinks import file_sink
from concealnet_apps.listen.udp import bind
from concealnet_cli.main import main
from concealnet_data.captures.payloads import parse_mapping
from rtp_calls import LOOPBACK, as_ulaw, call, encode_l16, rtp, send_in_real_time, speech, without


def test_consumers_get_the_call_at_its_own_rate_with_its_flags(sender):
    audio, heard = speech(0.6, 16000), []
    options = ListenOptions(payloads=dict([parse_mapping("97=L16/16000")]), idle_seconds=0.01, is_paced=True)
    with bind(LOOPBACK, 0) as udp:
        stray = (0, rtp(0, 0, bytes(160), ssrc=5))
        for _, datagram in [stray, *without(call(audio, 320, encode_l16, 16000, kind=97), {20})]:
            sender.sendto(datagram, udp.getsockname())
        sinks = [lambda rate: nullcontext(lambda *block: heard.append(block))]
        status = RtpServer(udp, concealnet.load(), options).run(sinks, None, threading.Event(), print)
    played, flags = map(np.concatenate, zip(*heard, strict=True))
    assert (status.sample_rate, status.stats.received, status.stats.lost) == (16000, 29, 1)
    assert flags.sum() == 320
    assert np.array_equal(played[-2000:], audio[-2000:])


def test_the_default_delays_are_the_receivers(capsys):
    with pytest.raises(SystemExit):
        main(["listen", "--help"])
    shown = re.findall(r"jitter buffer \(default: (\d+)\)", " ".join(capsys.readouterr().out.split()))
    assert list(map(int, shown)) == [ListenOptions.min_delay_ms, ListenOptions.max_delay_ms]


def test_no_packet_of_an_encrypted_stream_gets_through():
    screen, rng = Screen({}), np.random.default_rng(0)
    assert not any(screen.admit(Arrival(data, "a", 0)) for _, data in call(speech(2), encode=lambda _: rng.bytes(170)))
    assert screen.refusals == ["stream 0x00001234 cannot be played: it is encrypted (SRTP)"]


def test_a_codec_that_cannot_be_played_is_named():
    screen = Screen({})
    for _, datagram in call(speech(0.1), kind=4):
        screen.admit(Arrival(datagram, "a", 0))
    assert not screen.codecs
    assert "G723" in screen.refusals[0]


UNPLAYABLE = {
    "G.723": lambda: [data for _, data in call(speech(0.4), kind=4)],
    "an unknown type": lambda: [data for _, data in call(speech(0.4), kind=99)],
    "two Opus packets": lambda: [rtp(index, 960 * index, b"\xf8\xff\xfe", 111) for index in range(2)],
    "one packet": lambda: [rtp(0, 0, bytes(160))],
    "only comfort noise": lambda: [rtp(index, 160 * index, b"\x50", 13) for index in range(5)],
    "no RTP": lambda: [bytes(188)] * 5,
}


@pytest.mark.parametrize("datagrams", UNPLAYABLE.values(), ids=UNPLAYABLE)
def test_idle_ends_after_a_sender_that_cannot_be_played(sender, datagrams):
    with bind(LOOPBACK, 0) as udp:
        send_in_real_time(sender, [(0, data) for data in datagrams()], udp.getsockname())
        stop = threading.Event()
        watchdog = threading.Timer(5, stop.set)
        watchdog.start()
        with pytest.raises(concealnet.InputError, match="nothing was played"):
            RtpServer(udp, concealnet.load(), ListenOptions(idle_seconds=0.05)).run([], None, stop, print)
        watchdog.cancel()
    assert not stop.is_set()


def test_a_probe_before_the_call_does_not_start_the_idle_time(sender):
    sent = [(0, b"ping"), *((0.4, data) for _, data in call(speech(0.1)))]
    with bind(LOOPBACK, 0) as udp, ThreadPoolExecutor(1) as pool:
        server = RtpServer(udp, concealnet.load(), ListenOptions(idle_seconds=0.1))
        pool.submit(send_in_real_time, sender, sent, udp.getsockname())
        status = server.run([lambda rate: nullcontext(lambda *block: None)], None, threading.Event(), print)
    assert status.stats.received == 5


def test_a_failure_keeps_what_was_recorded(tmp_path):
    def record():
        with file_sink(tmp_path / "a.wav", False) as sink, sink(8000, 1) as write:
            write(Piece(speech(1), False))
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        record()
    assert np.array_equal(soundfile.read(tmp_path / "a.wav", dtype="int16")[0], speech(1))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--port {taken} -o b.wav", "cannot listen on 127.0.0.1"),
        ("--port 70000 -o b.wav", "65535"),
        ("--port 0 -o a.wav", "exists already"),
        ("--port 0 -o b.wav --rate 7000", "7000"),
        ("--port 0 -o b.wav --payload 97=speex/16000", "can be decoded"),
        ("--port 0 --device no-such-device", "cannot play"),
    ],
)
def test_mistakes_are_named_before_any_call(tmp_path, monkeypatch, capsys, sender, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").touch()
    assert main(["listen", *arguments.format(taken=sender.getsockname()[1]).split()]) == 1
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["a.wav"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("seconds", [0, 1])
def test_a_signal_leaves_a_whole_file(tmp_path, listening, sender, ending, seconds):
    with listening("-o", tmp_path / "a.wav", "--min-delay-ms", 300) as (process, address):
        send_in_real_time(sender, call(speech(seconds)), address)
        process.send_signal(ending)
        assert process.wait(30) == 0
    audio, rate = soundfile.read(tmp_path / "a.wav", dtype="int16")
    assert rate == 8000
    assert as_ulaw(speech(seconds))[-160:].tobytes() in audio.tobytes()
    assert len(audio) >= 8000 * seconds
    assert [path.name for path in tmp_path.iterdir()] == ["a.wav"]


@pytest.mark.slow
def test_pcm_goes_to_stdout_and_the_summary_to_stderr(listening, sender):
    with listening("-o", "-", "--idle", 1, "--min-delay-ms", 300) as (process, address):
        send_in_real_time(sender, call(speech(0.5)), address)
        out, err = process.communicate(timeout=30)
    assert as_ulaw(speech(0.5))[-160:].tobytes() in out
    assert json.loads(err)["stats"]["received"] == 25


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs ALSA's file device")
def test_plays_through_portaudio(tmp_path, listening, sender):
    played = tmp_path / "played.raw"
    (tmp_path / ".asoundrc").write_text(f'pcm.!default {{ type file; slave.pcm null; file "{played}"; format raw }}')
    with listening("--idle", 0.5, env=os.environ | {"HOME": str(tmp_path)}) as (process, address):
        process.send_signal(signal.SIGSTOP)  # This device takes audio at any speed, so the call must be there first.
        send_in_real_time(sender, call(speech(0.5)), address)
        process.send_signal(signal.SIGCONT)
        assert process.wait(30) == 0
    assert as_ulaw(speech(0.5))[-160:].tobytes() in played.read_bytes()
