"""Real programs send speech through a lossy relay on loopback, to `listen`, which plays or records it."""

import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
import soundfile

from concealnet_data.audio.reading import resample
from rtp_calls import LOOPBACK, speech

pytestmark = pytest.mark.slow
RATE = 16000
# aiortc sends only inside DTLS, so its RTP sender gets a plain UDP socket as its transport.
AIORTC = """
import asyncio, logging, socket, sys
from aiortc import RTCRtpCodecParameters, RTCRtpSender
from aiortc.contrib.media import MediaPlayer
from aiortc.rtcrtpparameters import RTCRtpSendParameters
from aiortc.rtp import HeaderExtensionsMap

class PlainTransport:
    state, _rtp_header_extensions_map, udp = "connected", HeaderExtensionsMap(), socket.socket(type=socket.SOCK_DGRAM)
    _max_rtp_length = 1200
    def _register_rtp_sender(self, *_): pass
    _unregister_rtp_sender = _register_rtp_sender
    async def _send_rtp(self, data): self.udp.sendto(data, ("127.0.0.1", int(sys.argv[2])))

async def main():
    track, ended = MediaPlayer(sys.argv[1]).audio, asyncio.Event()
    track.on("ended", ended.set)
    sender, (name, rate, kind) = RTCRtpSender(track, PlainTransport()), sys.argv[3:]
    codec = RTCRtpCodecParameters(f"audio/{name}", int(rate), payloadType=int(kind))
    await sender.send(RTCRtpSendParameters(codecs=[codec]))
    await ended.wait()
    await sender.stop()

logging.basicConfig()
asyncio.run(main())
"""


def ffmpeg(source, port, codec):
    url = f"rtp://{LOOPBACK}:{port}?rtcpport={port}&localaddr={LOOPBACK}"
    return ["ffmpeg", "-v", "error", "-nostdin", "-re", "-i", source, "-c:a", *codec.split(), "-f", "rtp", url]


def gstreamer(source, port, codec):
    coding = f"! wavparse ! audioconvert ! audioresample ! {codec} max-ptime=20000000"
    sink = f"! udpsink host={LOOPBACK} port={port} bind-address={LOOPBACK}"
    return ["gst-launch-1.0", "-q", "filesrc", f"location={source}", *coding.split(), *sink.split()]


def aiortc(source, port, codec):
    return [sys.executable, "-c", AIORTC, source, str(port), *codec.split()]


INSTALLED = {ffmpeg: shutil.which("ffmpeg"), gstreamer: shutil.which("gst-launch-1.0"), aiortc: find_spec("aiortc")}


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


@pytest.mark.parametrize(
    ("program", "codec", "rate", "is_live"),
    [
        (ffmpeg, "pcm_mulaw -ar 8000 -packetsize 172", 8000, True),
        (ffmpeg, "pcm_alaw -ar 8000 -packetsize 172", 8000, True),
        (ffmpeg, "g722 -packetsize 172", 16000, True),
        (ffmpeg, "pcm_s16be -payload_type 98 -packetsize 652", 16000, True),
        (ffmpeg, "libopus", 48000, True),
        (gstreamer, "audio/x-raw,rate=8000 ! mulawenc ! rtppcmupay", 8000, True),
        (gstreamer, "opusenc inband-fec=true packet-loss-percentage=10 dtx=true ! rtpopuspay dtx=true", 48000, True),
        (aiortc, "PCMU 8000 0", 8000, True),
        (aiortc, "G722 8000 9", 16000, True),
        (aiortc, "opus 48000 111", 48000, True),
        (ffmpeg, "pcm_mulaw -ar 8000 -packetsize 172", 8000, False),
        (gstreamer, "opusenc ! rtpopuspay", 48000, False),
        (aiortc, "opus 48000 111", 48000, False),
    ],
)
def test_a_real_sender_through_a_lossy_relay(tmp_path, listening, sender, program, codec, rate, is_live):
    if not INSTALLED[program]:
        pytest.skip(f"needs {program.__name__}")
    original = speech(4, RATE)
    soundfile.write(tmp_path / "in.wav", original, RATE)
    output = ["-o", "-", "--min-delay-ms", 200] if is_live else ["-o", tmp_path / "out.wav"]
    send = program(tmp_path / "in.wav", sender.getsockname()[1], codec)
    with (
        listening(*output, "--idle", 2, "--payload", "98=L16/16000") as (process, address),
        subprocess.Popen(send, stdout=subprocess.DEVNULL) as sending,
        ThreadPoolExecutor(1) as pool,
    ):
        relaying = pool.submit(relay, sender, address, lambda: sending.poll() is not None)
        out, err = process.communicate(timeout=60)
    status, (seen, passed) = json.loads(err if is_live else out), relaying.result()
    stats = status["stats"]
    assert (status["sample_rate"], stats["malformed"], stats["discarded"]) == (rate, 0, 0)
    assert passed - 1 <= stats["received"] <= passed  # The last may still be held back, or be the one that was dropped.
    assert seen - passed - 1 <= stats["lost"] <= seen - passed

    heard = (
        np.frombuffer(out, "<i2") / 32768 if is_live else soundfile.read(tmp_path / "out.wav", always_2d=True)[0][:, 0]
    )
    heard = resample(heard.astype(np.float32), rate, RATE)
    # The buffer may move the delay, so each half second is looked for by itself.
    assert np.median([_best_match(part / 32768, heard) for part in np.split(original, 8)]) > 0.8


def _best_match(part, audio):
    length = len(audio) + len(part)
    start = np.fft.irfft(np.fft.rfft(audio, length) * np.fft.rfft(part, length).conj()).argmax()
    return np.corrcoef(part, np.resize(audio[start:], len(part)))[0, 1]
