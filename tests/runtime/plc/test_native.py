"""The C scheduler against the Python one, and what may run on the shipped libraries."""

import copy
from dataclasses import replace

import numpy as np
import pytest

import concealnet
from backends import load_or_skip
from c_player import played, random_calls
from concealnet.dsp.agreement import agreement_db
from concealnet.dsp.pcm import SAMPLE_RATES
from concealnet.nn.backends import native
from concealnet.nn.folder import open_folder
from concealnet.plc.native import NativeStream
from concealnet_data.audio.reading import resample
from concealnet_training.saving import write_files, write_weights


@pytest.mark.parametrize("rate", SAMPLE_RATES)
def test_both_schedulers_make_the_same_of_the_same_graphs(name, speech, rate):
    model = load_or_skip(name, "native")
    in_python = replace(model, engine=replace(model.engine, run=dict(model.engine.run)))
    audio = resample(speech[:48000], 16000, rate)
    calls = random_calls(audio + np.random.default_rng(0).normal(0, 1e-3, len(audio)), rate, rate)
    streams = model.stream(rate), in_python.stream(rate)
    assert [isinstance(stream, NativeStream) for stream in streams] == [True, False]
    # Rounding grows from gap to gap, so a call counts only if the 50 ms before it were still alike.
    judged, alike = [], rate
    for ours, theirs in zip(*(played(stream, calls) for stream in streams), strict=True):
        decibels = agreement_db([theirs], [ours]) if theirs.any() else 120
        if alike >= rate // 20:
            judged.append(decibels)
        alike = alike + len(ours) if decibels > 55 else 0
    assert len(judged) > 15
    assert sorted(judged)[1] > 25  # Even so, one may repeat another pitch cycle.
    assert streams[0].stats == streams[1].stats


def test_the_quick_way_for_int16_packets_changes_nothing(name, pcm):
    """A numpy integer and a strided `out` each take the general way."""
    quick, general = (load_or_skip(name, "native").stream() for _ in range(2))
    for index, packet in enumerate(pcm[8000:14000].reshape(-1, 30)):
        out = np.empty(60, np.int16)[::2]
        if index % 9 in (3, 4, 6):
            expected = general.conceal(np.int64(30), out)
            found = quick.conceal(30, np.empty(30, np.int16) if index % 2 else None)
        else:
            expected, found = general.process(packet, out), quick.process(packet)
        np.testing.assert_array_equal(found, expected)
        assert not np.shares_memory(found, pcm)
    assert quick.stats == general.stats


def test_the_default_library_stays_under_one_and_a_half_megabytes():
    load_or_skip("default", "native")
    assert (native.LIBRARIES / native.library_name(open_folder("default"))).stat().st_size < 1_500_000


def test_auto_takes_it_first(name):
    load_or_skip(name, "native")
    assert concealnet.load(name).backend == "native"


def test_other_weights_never_run_on_a_shipped_library(tmp_path):
    shipped = open_folder("lstm")
    weights = dict(shipped.weights())
    weights["forward.output.bias"] = weights["forward.output.bias"] + 0.01
    write_weights(tmp_path, shipped.manifest | {"graphs": {}}, weights)
    assert concealnet.load(tmp_path).backend == "numpy"
    with pytest.raises(concealnet.ModelError, match="Only the shipped models"):
        concealnet.load(tmp_path, "native")


def test_other_stream_settings_are_obeyed(tmp_path, pcm):
    shipped, fade = open_folder("lstm"), {"fade_start_samples": 0, "fade_end_samples": 100}
    manifest = shipped.manifest | {"stream": shipped.manifest["stream"] | fade}
    write_files(tmp_path, manifest, shipped.files)
    for model in (concealnet.load(tmp_path), replace(concealnet.load("lstm"), manifest=manifest)):
        stream = model.stream()
        stream.process(pcm[:8000])
        assert not stream.conceal(320)[100:].any()


@pytest.mark.parametrize("content", [None, b"for another processor"])
def test_without_a_library_that_loads_auto_falls_back(tmp_path, monkeypatch, content):
    monkeypatch.setattr(native, "LIBRARIES", tmp_path)
    if content:
        (tmp_path / native.library_name(open_folder("lstm"))).write_bytes(content)
    assert concealnet.load("lstm").backend != "native"


def test_a_copy_of_a_stream_never_shares_its_memory():
    with pytest.raises(ValueError, match="pointers"):
        copy.deepcopy(load_or_skip("default", "native").stream())
