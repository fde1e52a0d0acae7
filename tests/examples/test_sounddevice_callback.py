import os
import re
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import pytest
import soundfile

from concealnet_data.audio.reading import bundled_speech

EXAMPLE = Path(__file__).parents[2] / "examples/sounddevice_callback.py"


@pytest.mark.skipif(sys.platform != "linux" or not find_library("portaudio"), reason="needs PortAudio on ALSA")
def test_the_sounddevice_example_plays(tmp_path):
    (tmp_path / ".asoundrc").write_text("pcm.!default { type null }")
    soundfile.write(tmp_path / "in.wav", bundled_speech()[:16000], 16000)
    command = [sys.executable, EXAMPLE, tmp_path / "in.wav"]
    done = subprocess.run(command, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr
    received, concealed = map(int, re.search(r"received_samples=(\d+), concealed_samples=(\d+)", done.stdout).groups())
    assert received > 8000
    assert concealed > 0
