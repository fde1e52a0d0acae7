"""Captures of what GStreamer's encoders and payloaders send."""

import io
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from rtp_calls import on_port, speech, without, write_capture

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("gst-launch-1.0"), reason="needs GStreamer")]
SENDERS = {  # the pipeline, its options, and the gaps that two lost packets leave
    "opus": ("opusenc ! rtpopuspay", [], 2),
    "opus, 60 ms, stereo": ("audio/x-raw,channels=2 ! opusenc frame-size=60 ! rtpopuspay", [], 2),
    "opus in red": ("opusenc ! rtpopuspay ! rtpredenc pt=63 distance=1 allow-no-red-blocks=true", [], 0),
    "pcma in red": ("alawenc ! rtppcmapay min-ptime=20000000 max-ptime=20000000 ! rtpredenc pt=63 distance=2", [], 0),
    "amr": ("amrnbenc ! rtpamrpay", ["--payload", "96=AMR/8000"], 2),
    "amr-wb": ("voamrwbenc band-mode=8 ! rtpamrpay", ["--payload", "96=AMR-WB/16000"], 2),
    "gsm": ("gsmenc ! rtpgsmpay", [], 2),
    "l24": ("rtpL24pay", ["--payload", "96=L24/16000"], 2),
}


@pytest.mark.parametrize("name", SENDERS)
def test_is_repaired(tmp_path, repair, name):
    pipeline, options, gaps = SENDERS[name]
    soundfile.write(tmp_path / "in.wav", speech(3, 16000), 16000)
    command = f"filesrc location=in.wav ! wavparse ! audioconvert ! audioresample ! {pipeline} ! rtpstreampay ! fdsink"
    run = subprocess.run(["gst-launch-1.0", "-q", *command.split()], cwd=tmp_path, capture_output=True, check=True)
    framed, datagrams = io.BytesIO(run.stdout), []
    while length := int.from_bytes(framed.read(2)):
        datagrams.append(framed.read(length))
    packets = without([(3 * index / len(datagrams), each) for index, each in enumerate(datagrams)], {20, 30})
    report = repair(write_capture(tmp_path / "a.pcap", on_port(packets)), "-o", tmp_path / "a.wav", *options)
    audio = soundfile.read(tmp_path / "a.wav", dtype="int16", always_2d=True)[0]
    assert (report["gaps"], report["stream"]["lost"], report["channels"]) == (gaps, 2, 1 + ("stereo" in name))
    assert report["seconds"] == pytest.approx(3, abs=0.08)
    assert np.std(audio) == pytest.approx(speech(3, 16000).std(), rel=0.25)
