import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet_apps.listen.screen import Screen
from concealnet_apps.listen.server import Listener, ListenOptions, bind
from concealnet_apps.listen.sinks import file_sink
from concealnet_cli.main import main
from concealnet_data.captures.payloads import parse_mapping
from rtp_calls import as_ulaw, call, encode_l16, rtp, speech, without

LOOPBACK = "127.0.0.1"
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs Debian's ffmpeg")


@pytest.fixture
def sender():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((LOOPBACK, 0))
        yield udp


def test_consumers_get_the_call_at_its_own_rate_with_its_flags(sender):
    audio, heard = speech(0.6, 16000), []
    options = ListenOptions(payloads=dict([parse_mapping("97=L16/16000")]), idle_seconds=0.01, is_paced=True)
    with bind(LOOPBACK, 0) as udp:
        stray = (0, rtp(0, 0, bytes(160), ssrc=5))
        for _, datagram in [stray, *without(call(audio, 320, encode_l16, 16000, kind=97), {20})]:
            sender.sendto(datagram, udp.getsockname())
        sinks = [lambda rate: nullcontext(lambda *block: heard.append(block))]
        status = Listener(udp, concealnet.load(), options).run(sinks, threading.Event(), print)
    played, flags = map(np.concatenate, zip(*heard, strict=True))
    assert (status.sample_rate, status.stats.received, status.stats.lost) == (16000, 29, 1)
    assert flags.sum() == 320
    assert np.array_equal(played[-2000:], audio[-2000:])


def test_no_packet_of_an_encrypted_stream_gets_through():
    screen, rng = Screen({}), np.random.default_rng(0)
    assert not any(screen.admit(data, "a") for _, data in call(speech(2), encode=lambda _: rng.bytes(170)))
    assert screen.refusals == ["stream 0x00001234 cannot be played: it is encrypted (SRTP)"]


def test_a_codec_that_cannot_be_played_is_named():
    screen = Screen({})
    for _, datagram in call(speech(0.1), kind=18):
        screen.admit(datagram, "a")
    assert screen.first_codec is None
    assert "G729" in screen.refusals[0]


def test_a_failure_keeps_what_was_recorded(tmp_path):
    def record():
        with file_sink(tmp_path / "a.wav", False) as sink, sink(8000) as write:
            write(speech(1), None)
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
        ("--port 0 -o b.wav --payload 97=opus/48000", "can be decoded"),
        ("--port 0 --device no-such-device", "cannot play"),
    ],
)
def test_mistakes_are_named_before_any_call(tmp_path, monkeypatch, capsys, sender, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").touch()
    assert main(["listen", *arguments.format(taken=sender.getsockname()[1]).split()]) == 1
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["a.wav"]


@contextmanager
def listening(*arguments, **options):
    command = [sys.executable, "-m", "concealnet_cli", "listen", "--port", "0", "--json", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        try:
            found = next(filter(None, (re.search(rb"Listening on (\S+) port (\d+)", line) for line in process.stderr)))
            assert found[1].decode() == LOOPBACK
            yield process, (LOOPBACK, int(found[2]))
        finally:
            process.kill()


def send_in_real_time(sender, packets, address):
    started = time.monotonic()
    for seconds, datagram in packets:
        time.sleep(max(started + seconds - time.monotonic(), 0))
        sender.sendto(datagram, address)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("seconds", [0, 1])
def test_a_signal_leaves_a_whole_file(tmp_path, sender, ending, seconds):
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
def test_pcm_goes_to_stdout_and_the_summary_to_stderr(sender):
    with listening("-o", "-", "--idle", 1, "--min-delay-ms", 300) as (process, address):
        send_in_real_time(sender, call(speech(0.5)), address)
        out, err = process.communicate(timeout=30)
    assert as_ulaw(speech(0.5))[-160:].tobytes() in out
    assert json.loads(err)["stats"]["received"] == 25


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs ALSA's file device")
def test_plays_through_portaudio(tmp_path, sender):
    played = tmp_path / "played.raw"
    (tmp_path / ".asoundrc").write_text(f'pcm.!default {{ type file; slave.pcm null; file "{played}"; format raw }}')
    with listening("--idle", 0.5, env=os.environ | {"HOME": str(tmp_path)}) as (process, address):
        process.send_signal(signal.SIGSTOP)  # This device takes audio at any speed, so the call must be there first.
        send_in_real_time(sender, call(speech(0.5)), address)
        process.send_signal(signal.SIGCONT)
        assert process.wait(30) == 0
    assert as_ulaw(speech(0.5))[-160:].tobytes() in played.read_bytes()


def relay(udp, destination, is_done):
    """Drops every 10th packet, holds every 17th until after the next, and delays all by up to 15 ms."""
    rng, held, timers, seen = np.random.default_rng(0), [], [], 0
    udp.settimeout(0.5)
    while True:
        try:
            datagram = udp.recv(2048)
        except TimeoutError:
            if is_done():
                return seen, len(timers) + len(held)
            continue
        if 200 <= datagram[1] <= 204:
            udp.sendto(datagram, destination)
            continue
        seen += 1
        if seen % 10 == 5:
            continue
        if seen % 17 == 8:
            held.append(datagram)
            continue
        for rank, each in enumerate([datagram, *held]):
            timers.append(
                threading.Timer(rng.uniform(0, 0.015) * (seen > 1) + rank / 100, udp.sendto, (each, destination))
            )
            timers[-1].start()
        held.clear()


@pytest.mark.slow
@needs_ffmpeg
@pytest.mark.parametrize(
    ("codec", "rate", "packet_bytes", "options"),
    [
        ("pcm_mulaw", 8000, 160, []),
        ("pcm_alaw", 8000, 160, []),
        ("g722", 16000, 160, []),
        ("pcm_s16be", 16000, 640, ["--payload", "97=L16/16000"]),
    ],
)
def test_ffmpeg_through_a_lossy_relay(tmp_path, sender, codec, rate, packet_bytes, options):
    original = speech(4, rate)
    soundfile.write(tmp_path / "in.wav", original, rate)
    port = sender.getsockname()[1]
    url = f"rtp://{LOOPBACK}:{port}?rtcpport={port}&localaddr={LOOPBACK}&pkt_size={packet_bytes + 12}"
    send = ["ffmpeg", "-v", "error", "-nostdin", "-re", "-i", tmp_path / "in.wav", "-c:a", codec, "-f", "rtp", url]
    with (
        listening("-o", tmp_path / "out.wav", "--idle", 1, "--min-delay-ms", 200, *options) as (process, address),
        subprocess.Popen(send, stdout=subprocess.DEVNULL) as ffmpeg,
    ):
        seen, passed = relay(sender, address, lambda: ffmpeg.poll() is not None)
        stats = json.loads(process.communicate(timeout=30)[0])["stats"]
    assert (stats["received"], stats["lost"], stats["malformed"]) == (passed, seen - passed, 0)
    assert stats["rtcp"] > 0

    heard, heard_rate = soundfile.read(tmp_path / "out.wav")
    assert heard_rate == rate
    assert _longest_silence(np.trim_zeros(heard)) < rate // 200
    # The buffer may move the delay, so each half second is looked for by itself.
    assert np.median([_best_match(part / 32768, heard) for part in np.split(original, 8)]) > 0.8


def _longest_silence(audio):
    return np.diff(np.flatnonzero(audio[: len(audio) * 3 // 4])).max()


def _best_match(part, audio):
    length = len(audio) + len(part)
    start = np.fft.irfft(np.fft.rfft(audio, length) * np.fft.rfft(part, length).conj()).argmax()
    return np.corrcoef(part, np.resize(audio[start:], len(part)))[0, 1]
