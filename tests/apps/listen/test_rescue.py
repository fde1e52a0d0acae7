import subprocess
import sys
import wave

import soundfile

from concealnet_apps.listen.sinks import file_sink

RECORD_AND_DIE = """
import os, sys, numpy, pathlib
from concealnet.rtp.codecs.concealing import Piece
from concealnet_apps.listen.sinks import file_sink
with file_sink(pathlib.Path(sys.argv[1]), False) as sink, sink(8000, 1) as consume:
    consume(Piece(numpy.full(8000, int(sys.argv[2]), numpy.int16), False))
    os._exit(9)
"""


def test_recording_again_keeps_what_killed_runs_recorded(tmp_path):
    for value in ("11", "22"):
        assert subprocess.run([sys.executable, "-c", RECORD_AND_DIE, tmp_path / "call.wav", value]).returncode == 9
    with file_sink(tmp_path / "call.wav", False) as sink, sink(8000, 1):
        pass
    for number, value in [(1, 11), (2, 22)]:
        assert soundfile.read(tmp_path / f"call.interrupted-{number}.wav", dtype="int16")[0].tolist() == [value] * 8000
        with wave.open(str(tmp_path / f"call.interrupted-{number}.wav")) as file:  # It believes the header.
            assert file.getnframes() == 8000
