"""Builds the generated library into a program, and drives that as if it were a Python model."""

import subprocess
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from concealnet_export.c.library import write_files

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror"]
OPEN, RESET, PROCESS, CONCEAL, EXTRAPOLATION, TRACK, VECTORS = range(7)
READING = np.dtype([("time", "f8"), ("arousal", "f4"), ("valence", "f4"), ("synthesized", "f4"), ("speech", "i4")])


def build_program(folder, files, compiler):
    write_files(folder, files)
    (objects := folder / "objects").mkdir()

    def run(*arguments):
        done = subprocess.run([*compiler, *STRICT, "-I../include", *arguments], cwd=objects, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[-3000:]

    for source in folder.glob("src/*.c"):
        run("-c", source, "-o", source.stem + ".o")
    run(Path(__file__).parent / "export/c/player.c", *objects.glob("*.o"), "-o", folder / "program", "-lm")
    return folder / "program"


@contextmanager
def playing(*command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Player(process)
    assert process.returncode == 0


class Player:
    """Both the model and its one stream."""

    def __init__(self, process):
        self._process, self._dtype = process, np.dtype(np.int16)

    def _call(self, verb, n=0, more=0, audio=None, dtype=None):
        self._process.stdin.write(np.array([verb, n, more, np.dtype(dtype or self._dtype).itemsize], "i4").tobytes())
        self._process.stdin.write(b"" if audio is None else audio.tobytes())
        self._process.stdin.flush()

    def _read(self, count, dtype):
        return np.frombuffer(self._process.stdout.read(count * np.dtype(dtype).itemsize), dtype, count)

    def vectors(self):
        self._call(VECTORS)
        return self._read(1, "S16")[0].decode().strip()

    def stream(self, sample_rate=16000):
        self._call(OPEN, sample_rate)
        return self

    def reset(self):
        self._call(RESET)

    def process(self, audio):
        self._dtype = audio.dtype
        self._call(PROCESS, len(audio), audio=audio)
        return self._read(len(audio), audio.dtype)

    def conceal(self, n, next_packet=None):
        self._call(CONCEAL, n, 0 if next_packet is None else len(next_packet), next_packet)
        return self._read(n, self._dtype)

    def extrapolation(self, n):
        self._call(EXTRAPOLATION, n, dtype=np.float32)
        return self._read(n, np.float32)

    def track(self, audio, synthesized=False):
        self._call(TRACK, len(audio), synthesized, audio, audio.dtype)
        return self._read(int(self._read(1, "i4")[0]), READING)


def random_calls(audio, sample_rate, seed):
    """(method, arguments) that play `audio` with packets, gaps and next packets of any length, and a few resets."""
    rng, place, calls = np.random.default_rng(seed), 0, [("process", [audio[:0]])]

    def length():
        usual = rng.random() < 0.4
        return sample_rate // 50 if usual else int((sample_rate * 0.6) ** rng.random()) - (rng.random() < 0.05)

    while (stop := place + length()) < len(audio):
        draw = rng.random()
        if draw < 0.45:
            calls.append(("process", [audio[place:stop]]))
        elif draw < 0.98:
            calls.append(("conceal", [stop - place, audio[stop:][: length()] if draw < 0.7 else None]))
        else:
            calls.append(("reset", []))
        place = stop
    return calls


def every_sixth_lost(audio, sample_rate, two_sided):
    """Calls for packets of about 20 ms, of which [4::6] are lost."""
    length = sample_rate // 50
    packets = [audio[start : start + length] for start in range(0, len(audio), length)]
    return [
        ("conceal", [length, following if two_sided else None]) if index % 6 == 4 else ("process", [packet])
        for index, (packet, following) in enumerate(pairwise(packets))
    ]


def played(stream, calls):
    """What each call returned."""
    outputs = []
    for method, arguments in calls:
        if method == "conceal":
            outputs.append(stream.conceal(arguments[0], next_packet=arguments[1]))
        elif (output := getattr(stream, method)(*arguments)) is not None:
            outputs.append(output)
    return outputs
