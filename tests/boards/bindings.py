"""Plays one lossy call through a binding of the C library, and compares it with the Python runtime.

A player, in tests/boards/players, takes `RATE SIDES FILE LENGTH...`. It plays the 16-bit audio in FILE in packets of
those lengths, which are negative where lost, resets, and plays it again. It writes both outputs back to FILE, and
prints the emotion readings of the second.
"""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import concealnet
from concealnet.dsp.agreement import agreement_db
from concealnet.plc.repairer import runs
from concealnet_data.audio.reading import bundled_speech, resample

PLAYERS = Path(__file__).parent / "players"
RATES = ("--rate", "8000", "16000", "48000")  # The others would only take longer to compile.
each_kind_of_call = pytest.mark.parametrize(("sample_rate", "sides"), [(8000, 1), (16000, 2), (48000, 2), (48000, 1)])


def packet_lengths(sample_rate):
    """Odd sizes, empty packets, gaps closer than a cross-fade, and one that outlasts the fade."""
    rng = np.random.default_rng(sample_rate)
    milliseconds = [-10, 450, *rng.choice([0, 1, 7, 20, 40, 60, 60, -1, -7, -20], 60), 100, -600, 200, -20, 20]
    return [round(length * sample_rate / 1000) + int(np.sign(length) * rng.integers(5)) for length in milliseconds]


def play_in_python(sample_rate, sides, lengths, pcm):
    stream = concealnet.load(backend="numpy").stream(sample_rate)
    packets = np.split(pcm, np.cumsum(np.abs(lengths))[:-1])
    stream.process(pcm[:0])
    for index, length in enumerate(lengths):
        following = packets[index + 1] if length < 0 and sides == 2 and lengths[index + 1] > 0 else None
        yield stream.conceal(-length, next_packet=following) if length < 0 else stream.process(packets[index])


def assert_plays_like_python(player, sample_rate, sides, folder):
    lengths, file = packet_lengths(sample_rate), folder / "call.raw"
    lost = np.repeat(np.less(lengths, 0), np.abs(lengths))
    pcm = np.rint(resample(bundled_speech(), 16000, sample_rate)[: len(lost)] * 32768).astype(np.int16)
    pcm.tofile(file)
    command = [*player, *map(str, (sample_rate, sides, file, *lengths))]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    played, after_reset = np.fromfile(file, np.int16).reshape(2, -1)
    assert np.array_equal(played, after_reset)

    expected = np.concatenate(list(play_in_python(sample_rate, sides, lengths, pcm)))
    gaps = [slice(start, stop) for start, stop, is_lost in runs(lost) if is_lost]
    assert np.median([agreement_db([expected[gap]], [played[gap]]) for gap in gaps]) > 20
    near_gap = np.convolve(lost, np.ones(sample_rate // 200 + 1))[: len(lost)] > 0
    assert np.array_equal(played[~near_gap], pcm[~near_gap])

    readings = concealnet.load("emotion", "numpy").track(played, sample_rate, lost)
    wanted = np.array([(one.time, one.synthesized, one.arousal, one.valence, one.speech) for one in readings])
    found = np.loadtxt(printed.splitlines())
    np.testing.assert_allclose(found[:, :2], wanted[:, :2], atol=1e-5)
    np.testing.assert_allclose(found[:, 2:4], wanted[:, 2:4], atol=0.05)
    assert np.mean(found[:, 4] == wanted[:, 4]) > 0.85
