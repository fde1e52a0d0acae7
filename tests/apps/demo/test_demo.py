import base64
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet.plc.concealer import play_through
from concealnet_cli.main import main
from concealnet_data.audio.reading import bundled_speech

# Runs the command as if only the `cli` extra were installed.
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys("tensorflow keras scipy pesq pystoi speechmos onnx onnxruntime".split()))
from concealnet_cli.main import main
sys.exit(main())
"""


def players(page):
    encoded = re.findall(r'<audio [^>]*aria-label="([^"]+)" src="data:audio/flac;base64,([^"]+)"', page)
    return {title: soundfile.read(io.BytesIO(base64.b64decode(data)), dtype="int16")[0] for title, data in encoded}


def test_the_demo_needs_only_the_cli_extra(tmp_path):
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "demo.html").read_text(encoding="utf-8")
    assert {"Original", "Damaged", "Concealed", "With look-ahead"} <= players(page).keys()
    assert "adds PLCMOS, PESQ, STOI" in page
    assert not re.search(r"<script|https?://", page)


def test_the_page_plays_what_the_stream_made_of_the_users_file(tmp_path):
    audio = np.rint(bundled_speech()[:32000] * 32767).astype(np.int16)
    packets = np.isin(np.arange(100), [10, 30, 31, 32, 50, 99])
    recording, trace, output = tmp_path / "<i>.wav", tmp_path / "trace.txt", tmp_path / "page.html"
    soundfile.write(recording, audio, 16000)
    np.savetxt(trace, packets)
    assert main(["demo", str(recording), "--trace", str(trace), "-o", str(output)]) == 0
    page, lost = output.read_text(encoding="utf-8"), np.repeat(packets, 320)
    heard = players(page)
    np.testing.assert_array_equal(heard["Damaged"], audio * ~lost)
    np.testing.assert_array_equal(heard["Concealed"], play_through(concealnet.load().stream(), audio, lost))
    assert "&lt;i&gt;.wav" in page


def test_silence_without_loss_still_makes_a_page(tmp_path, capsys):
    soundfile.write(tmp_path / "mute.wav", np.zeros(48000), 48000)
    assert main(["demo", str(tmp_path / "mute.wav"), "--markov", "0,1", "-o", str(tmp_path / "p.html"), "--json"]) == 0
    assert set(json.loads(capsys.readouterr().out)["scores"]["Concealed"].values()) == {None}


@pytest.mark.parametrize(("output", "message"), [("page.html", "needs 1 s or more"), ("blip.wav", "is an input")])
def test_a_mistake_is_named(tmp_path, capsys, output, message):
    soundfile.write(tmp_path / "blip.wav", np.zeros(99), 16000)
    assert main(["demo", str(tmp_path / "blip.wav"), "-o", str(tmp_path / output), "--force"]) == 1
    assert message in capsys.readouterr().err
    assert soundfile.info(tmp_path / "blip.wav").frames == 99
