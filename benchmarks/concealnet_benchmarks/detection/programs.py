"""Audio from the synthesizers and encoders that are installed."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

from concealnet.dsp.pcm import Floats
from concealnet_data.audio.reading import read_mono

from ..harness.call import UnavailableError


def audio_from(command: Sequence[str], suffix: str, rate: int, stdin: bytes = b"") -> Floats:
    """Runs `command` with a file's name as its last argument, and reads that file."""
    if not which(command[0]):
        raise UnavailableError(f"{command[0]} is not installed")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"audio{suffix}")
        subprocess.run([*command, path], input=stdin, check=True, capture_output=True)
        return read_mono(path, rate)
