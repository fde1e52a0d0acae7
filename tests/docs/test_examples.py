"""The docs' Python runs, their commands parse, and their links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import pytest
import soundfile

from concealnet.rtp.codecs.g711 import encode_ulaw
from concealnet_cli.main import build_parser
from concealnet_data.audio.reading import bundled_speech

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)], ids=lambda p: p.name)


@pages_with("python")
def test_python_examples_run(page):
    runnable = [block for block in blocks(page, "python") if "delegate=" not in block]  # Those need an accelerator.
    if not runnable:
        pytest.skip("every example needs an accelerator")
    pcm = np.rint(bundled_speech()[:16000] * 32768).astype(np.int16)
    played = []
    given = {
        "pcm": pcm,
        "audio": pcm,
        "lost": np.arange(len(pcm)) % 3200 >= 2880,
        "packets": [None if index % 10 == 9 else packet for index, packet in enumerate(pcm.reshape(-1, 320))],
        "following": pcm[:320],
        "play": played.append,
        "datagram": b"\x80" + bytes(11) + encode_ulaw(pcm[:160]),
        "new_decoder": lambda: lambda payload: np.frombuffer(payload, np.int16),
    }
    for block in runnable:
        exec(block, given)
    assert all(part.dtype == np.int16 for part in played)


@pages_with("sh")
def test_commands_parse(page):
    parser = build_parser()
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("concealnet ") and "--help" not in line:
                words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
                assert callable(parser.parse_args(words[1:]).run), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.skipif(sys.platform != "linux" or not find_library("portaudio"), reason="needs PortAudio on ALSA")
def test_the_sounddevice_example_plays(tmp_path):
    (tmp_path / ".asoundrc").write_text("pcm.!default { type null }")
    soundfile.write(tmp_path / "in.wav", bundled_speech()[:16000], 16000)
    command = [sys.executable, ROOT / "examples" / "sounddevice_callback.py", tmp_path / "in.wav"]
    done = subprocess.run(command, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr
    received, concealed = map(int, re.search(r"received_samples=(\d+), concealed_samples=(\d+)", done.stdout).groups())
    assert received > 8000
    assert concealed > 0
