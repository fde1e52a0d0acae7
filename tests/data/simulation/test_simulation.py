import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from concealnet_cli.main import main
from concealnet_data.tables.traces import read_trace


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(name, sample_rate=16000, channels=1, subtype="PCM_16"):
    noise = np.random.default_rng(0).uniform(-0.9, 0.9, (2 * sample_rate + 7, channels))
    soundfile.write(name, noise, sample_rate, subtype)


@pytest.mark.parametrize(
    ("suffix", "sample_rate", "channels", "subtype"),
    [
        ("wav", 16000, 1, "PCM_16"),
        ("wav", 48000, 2, "PCM_32"),
        ("wav", 44100, 3, "FLOAT"),
        ("wav", 8000, 1, "ULAW"),
        ("wav", 8000, 1, "PCM_U8"),
        ("flac", 48000, 2, "PCM_24"),
    ],
)
def test_only_the_lost_packets_change(capsys, suffix, sample_rate, channels, subtype):
    record(f"in.{suffix}", sample_rate, channels, subtype)
    assert main(["simulate", f"in.{suffix}", "-o", f"out.{suffix}", "--json"]) == 0
    info, lost = soundfile.info(f"out.{suffix}"), read_trace_here("out")
    assert (info.samplerate, info.channels, info.subtype) == (sample_rate, channels, subtype)
    assert json.loads(capsys.readouterr().out)["lost_packets"] == lost.sum() > 0
    expected = soundfile.read(f"in.{suffix}")[0]
    expected[np.repeat(lost, sample_rate // 50)[: len(expected)]] = 0
    np.testing.assert_array_equal(soundfile.read(f"out.{suffix}")[0], expected)


def read_trace_here(stem):
    return read_trace(Path(f"{stem}_is_lost.txt"))


@pytest.mark.parametrize(("lines", "lost"), [(500, 100), (10, 5)])
def test_a_trace_is_used_from_its_start(lines, lost):
    record("in.wav")
    Path("trace.txt").write_text("0\n1\n" * (lines // 2))
    assert main(["simulate", "in.wav", "-o", "out.flac", "--trace", "trace.txt", "--packet-ms", "10"]) == 0
    assert np.flatnonzero(read_trace_here("out")).tolist() == list(range(1, 2 * lost, 2))
    assert not soundfile.read("out.flac")[0][160:320].any()


def test_the_seed_decides_the_losses():
    record("in.wav")
    for stem, seed in (("a", "1"), ("b", "1"), ("c", "2")):
        main(["simulate", "in.wav", "-o", f"{stem}.wav", "--markov", "0.5,0.5", "--seed", seed])
    assert read_trace_here("a").tolist() == read_trace_here("b").tolist() != read_trace_here("c").tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "in.wav", "--force"], "is an input"),
        (["-o", "old.wav", "--trace", "old_is_lost.txt", "--force"], "is an input"),
        (["-o", "old.wav"], "old_is_lost.txt exists already"),
        (["-o", "out.doc"], "its suffix names no audio format"),
        (["-o", "out.wav", "--packet-ms", "0"], "a packet must last"),
    ],
)
def test_a_mistake_changes_no_file(capsys, options, message):
    record("in.wav")
    Path("old_is_lost.txt").write_text("1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["simulate", "in.wav", *options]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
