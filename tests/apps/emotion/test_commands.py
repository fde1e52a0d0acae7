import csv
import io
import json
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet.emotion.model import mean_of_speech
from concealnet_apps.emotion.live import emotion_sink
from concealnet_cli.main import main
from concealnet_data.audio.reading import resample
from rtp_calls import call, on_port, speech, without, write_capture


def run(capsys, *arguments, status=0):
    assert main(list(map(str, arguments))) == status
    return capsys.readouterr()


@pytest.fixture
def damaged(tmp_path):
    audio, lost = speech(2, 16000), np.isin(np.arange(100), [22, 23, 57])
    soundfile.write(tmp_path / "=$a$.wav", audio * ~lost.repeat(320), 16000)
    np.savetxt(tmp_path / "=$a$_is_lost.txt", lost, "%d")
    return tmp_path / "=$a$.wav", audio, lost.repeat(320)


def test_a_file_is_concealed_then_tracked_and_plotted(tmp_path, capsys, damaged):
    path, audio, lost = damaged
    run(capsys, "emotion", path, "-o", tmp_path / "out.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    expected = concealnet.load("emotion").track(concealnet.load().repair(audio, lost))
    assert [float(row["arousal"]) for row in rows] == pytest.approx([one.arousal for one in expected], abs=0.02)
    assert [float(row["synthesized"]) for row in rows] == [0, 0, 0.2, 0, 0, 0.1, 0, 0, 0, 0]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert "exists already" in run(capsys, "emotion", path, "-o", tmp_path / "out.csv", status=1).err


def test_a_folder_gives_every_channel_and_stream_and_names_what_failed(tmp_path, capsys):
    soundfile.write(
        tmp_path / "odd.flac", np.c_[resample(speech(1, 16000), 16000, 20000), np.zeros(20000, "i2")], 20000
    )
    streams = [*on_port(without(call(speech(1)), {12})), *on_port(call(speech(1), ssrc=7), 6000)]
    write_capture(tmp_path / "call.pcap", streams)
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    result = run(capsys, "emotion", tmp_path, "--json", status=1)
    tracks = json.loads(result.out)["tracks"]
    assert [len(track["readings"]) for track in tracks] == [5, 5, 5, 5]
    assert sorted(track["readings"][1]["synthesized"] for track in tracks) == [0, 0, 0, 0.1]
    expected = mean_of_speech(concealnet.load("emotion").track(speech(1, 16000)))
    assert list(tracks[2]["mean_of_speech"].values()) == pytest.approx(expected, abs=0.03)
    assert tracks[3]["mean_of_speech"] is None
    assert "broken.wav" in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o a.txt", ".csv or .json"),
        ("--plot a.bmp", ".png"),
        ("--model default", "kind concealer"),
        ("--concealer emotion", "kind emotion"),
    ],
)
def test_mistakes_are_named(capsys, damaged, arguments, cause):
    assert cause in run(capsys, "emotion", damaged[0], *arguments.split(), status=1).err


def test_a_stalled_report_does_not_hold_up_the_audio_thread():
    model, audio, released, readings = concealnet.load("emotion"), speech(1), threading.Event(), []
    with emotion_sink(model, lambda reading: released.wait(30) and readings.append(reading))(8000) as consume:
        for packet in audio.reshape(-1, 80):
            consume(packet, np.zeros(80, bool))
        assert not readings
        released.set()
    assert readings == model.track(audio, 8000)


@pytest.mark.slow
def test_listen_prints_readings(tmp_path):
    options = ["--port", "0", "--emotion", "--idle", "0.5", "-o", str(tmp_path / "a.wav")]
    command = [sys.executable, "-m", "concealnet_cli", "listen", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(int(line.split()[4].rstrip(";")) for line in process.stderr if line.startswith("Listening"))
            with socket.socket(type=socket.SOCK_DGRAM) as udp:
                for _, datagram in without(call(speech(0.8)), {20}):
                    udp.sendto(datagram, ("127.0.0.1", port))
            rows = list(csv.DictReader(io.StringIO(process.communicate(timeout=30)[0])))
        finally:
            process.kill()
    assert float(rows[0]["time"]) == 0.2
    assert any(row["speech"] == "1" for row in rows)


def test_the_demo_tracks_a_persons_voice_only_when_asked(tmp_path, capsys, damaged):
    for options, is_shown in (((), False), (("--emotion",), True)):
        run(capsys, "demo", damaged[0], "-o", tmp_path / "demo.html", "--force", *options)
        assert ("Emotion through the loss" in (tmp_path / "demo.html").read_text(encoding="utf-8")) == is_shown


@pytest.mark.filterwarnings("error:Glyph")
def test_a_scrap_of_audio_is_named_in_any_script(tmp_path, capsys, caplog):
    soundfile.write(tmp_path / "日本語.wav", speech(0.1, 16000), 16000)
    run(capsys, "emotion", tmp_path / "日本語.wav", "-o", tmp_path / "a.csv")
    assert "日本語.wav is too short for a reading" in caplog.text
