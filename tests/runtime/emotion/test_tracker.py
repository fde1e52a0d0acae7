from dataclasses import astuple
from importlib import resources

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import concealnet
from concealnet.dsp.pcm import SAMPLE_RATES
from concealnet.dsp.spectra import hann, power
from concealnet.emotion.cells.voice_features import power_spectra
from concealnet.emotion.model import mean_of_speech
from concealnet.nn.fourier import dft_matrix
from concealnet.nn.ops import NUMPY
from concealnet.plc.repairer import runs
from concealnet_data.audio.reading import bundled_speech, resample
from concealnet_data.simulation.markov import MarkovLoss

SPEECH = bundled_speech()[:64000]


@pytest.fixture(scope="module")
def model():
    return concealnet.load("emotion", "numpy")


def table(readings):
    return np.array(list(map(astuple, readings)))


def test_the_two_pass_transform_is_the_plain_one():
    frames = np.random.default_rng(0).standard_normal((2, 3, 512), np.float32)
    expected = power(frames @ dft_matrix(hann(512), 256))
    np.testing.assert_allclose(power_spectra(NUMPY, frames), expected, rtol=1e-3, atol=1e-2)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20000), max_size=12), st.sampled_from([8000, 16000, 44100]))
def test_chunking_changes_nothing(model, cuts, rate):
    tracker, audio = model.stream(rate), SPEECH[:20000]
    pieces = [reading for piece in np.split(audio, sorted(cuts)) for reading in tracker.process(piece)]
    assert pieces == model.track(audio, rate)


@pytest.mark.parametrize("rate", SAMPLE_RATES)
def test_every_rate_gives_five_similar_readings_a_second(model, rate):
    readings = model.stream(rate).process(resample(SPEECH, 16000, rate))
    assert [reading.time for reading in readings] == pytest.approx(np.arange(1, 21) / 5)
    tolerance = 0.02 if rate >= 16000 else 0.15
    np.testing.assert_allclose(mean_of_speech(readings), mean_of_speech(model.track(SPEECH)), atol=tolerance)


@pytest.mark.parametrize("backend", ["litert", "onnx"])
def test_int8_graphs_agree_with_numpy_and_are_under_a_megabyte(model, backend):
    graph = concealnet.load("emotion", backend)
    assert graph.precision == "int8"
    assert np.abs(table(graph.track(SPEECH)) - table(model.track(SPEECH)))[:, 1:3].mean() < 0.02
    folder = resources.files("concealnet") / "models" / "emotion"
    assert all(len((folder / name).read_bytes()) < 1e6 for name in graph.manifest["files"])


def test_gain_and_sample_type_change_nothing(model):
    expected = mean_of_speech(model.track(SPEECH))
    np.testing.assert_allclose(mean_of_speech(model.track(SPEECH / 16)), expected, atol=0.01)
    np.testing.assert_allclose(
        mean_of_speech(model.track(np.rint(SPEECH * 32767).astype(np.int16))), expected, atol=0.01
    )


def test_only_speech_is_flagged_as_speech(model):
    hiss = np.random.default_rng(0).normal(0, 0.01, 32000)
    for quiet in (np.zeros(32000), np.full(32000, 8, np.int16), hiss, hiss / 100):
        assert mean_of_speech(model.track(quiet)) is None
    flags = [reading.speech for reading in model.track(np.concatenate([SPEECH, np.zeros(16000)]))]
    assert sum(flags[:20]) >= 15
    assert not any(flags[20:])


@pytest.mark.parametrize("minutes", [2, pytest.param(60, marks=pytest.mark.slow)])
def test_the_same_speech_reads_the_same_however_long_the_call(minutes):
    tracker = concealnet.load("emotion").stream()
    turns = [table(tracker.process(SPEECH)) for _ in range(minutes * 15)]
    np.testing.assert_allclose(turns[-1][:, 1:], turns[12][:, 1:], atol=0.02)
    assert turns[-1][-1, 0] == minutes * 60


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((np.array([0.1, np.nan]),), ValueError),
        ((np.full(9, 20000.0),), ValueError),
        ((np.zeros((2, 2)),), ValueError),
        ((np.zeros(9, np.int32),), TypeError),
        ((np.zeros(9), np.zeros(8, bool)), ValueError),
        ((np.zeros(9), np.zeros(9)), TypeError),
    ],
)
def test_bad_input_leaves_the_tracker_as_it_was_and_reset_makes_it_new(model, arguments, error):
    tracker = model.stream()
    tracker.process(SPEECH[:5000], True)
    tracker.reset()
    readings = tracker.process(SPEECH[:5000])
    with pytest.raises(error):
        tracker.process(*arguments)
    assert readings + tracker.process(SPEECH[5000:9600]) == model.track(SPEECH[:9600])


@pytest.mark.parametrize("lookahead_ms", [0, 30])
def test_a_joined_stream_says_how_much_of_each_reading_was_synthesized(model, lookahead_ms):
    lost = MarkovLoss(0.5, 0.8).samples(len(SPEECH), 320, np.random.default_rng(0))
    joined = model.join(concealnet.load().stream(lookahead_ms=lookahead_ms))
    results = [joined.conceal(b - a) if gone else joined.process(SPEECH[a:b]) for a, b, gone in runs(lost)]
    pieces, readings = zip(*results, joined.flush(), strict=True)
    played, readings = np.concatenate(pieces)[joined.stream.delay_samples :], [one for some in readings for one in some]
    assert [reading.synthesized for reading in readings] == pytest.approx(lost.reshape(20, -1).mean(axis=1))
    assert readings == model.track(played, synthesized=lost)


@pytest.mark.parametrize("lookahead_ms", [0, 30])
def test_a_joined_stream_finds_the_gaps_between_pushed_timestamps(model, lookahead_ms):
    lost = np.isin(np.arange(200), [9, 10, 11, 57, *range(120, 135)])
    joined = model.join(concealnet.load().stream(lookahead_ms=lookahead_ms))
    arrivals = np.repeat(np.flatnonzero(~lost), 2)  # Each packet comes twice.
    results = [joined.push(SPEECH[320 * index :][:320], 7000 + 320 * index) for index in arrivals]
    pieces, readings = zip(*results, joined.flush(), strict=True)
    played, readings = np.concatenate(pieces)[joined.stream.delay_samples :], [one for some in readings for one in some]
    assert len(played) == len(SPEECH)
    assert readings == model.track(played, synthesized=np.repeat(lost, 320))
