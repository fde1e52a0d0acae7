import numpy as np
import pytest

import concealnet
from concealnet.emotion import mean_of_speech
from concealnet.nn.folder import open_folder
from concealnet.nn.ops import NUMPY
from concealnet_benchmarks.emotion.tones import line_tones
from concealnet_data.audio.reading import bundled_speech, resample
from concealnet_data.simulation.degrade import add_noise, landline, telephone

SPEECH = bundled_speech()[:64000]
TONES = line_tones()


@pytest.fixture(scope="module")
def model():
    return concealnet.load("emotion", "numpy")


def flagged(readings):
    return np.mean([reading.speech for reading in readings])


def plucked_chords(seconds=12):
    """Plucked strings by Karplus and Strong's method, which is unlike anything that the model was trained on."""
    rng, music = np.random.default_rng(0), np.zeros((seconds + 2) * 16000)
    for start in range(0, seconds * 16000, 5000):
        root = (0, 5, 7, -3)[start // 40000 % 4]
        for semitones in root + rng.choice([0, 4, 7, 12, 16], 2, replace=False):
            cycles = [rng.uniform(-1, 1, round(16000 / 147 / 2 ** (semitones / 12)))]
            while len(cycles) * len(cycles[0]) < 24000:
                cycles.append(0.495 * (cycles[-1] + np.roll(cycles[-1], 1)))
            music[start : start + 24000] += 0.05 * np.concatenate(cycles)[:24000]
    return music[: seconds * 16000].astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_tones_and_music_are_not_speech(model, rate):
    assert np.mean([flagged(model.track(resample(tone, 16000, rate), rate)) for tone in TONES.values()]) <= 0.02
    assert flagged(model.track(resample(plucked_chords(), 16000, rate), rate)) <= 0.1


def test_quiet_noisy_and_telephone_speech_is_still_speech(model):
    hiss = np.random.default_rng(0).standard_normal(len(SPEECH), np.float32)
    for audio in (np.rint(SPEECH * 500).astype(np.int16), add_noise(SPEECH, hiss, 10), telephone(SPEECH, True)):
        assert flagged(model.track(audio)) >= 0.85 * flagged(model.track(SPEECH))


@pytest.mark.parametrize("order", [3, 8])
def test_a_line_that_cuts_the_bass_does_not_change_the_mood(model, order):
    direct, over_line = (mean_of_speech(model.track(audio)) for audio in (SPEECH, landline(SPEECH, order)))
    assert over_line == pytest.approx(direct, abs=0.04)


def test_ringing_leaves_no_trace_in_the_memory(model):
    pause, ringing = np.zeros(48000, np.float32), TONES["British ringing"][:160000]
    calls = (np.r_[SPEECH, pause, between, pause, SPEECH] for between in (ringing, ringing[:0]))
    rung, plain = (model.track(call)[-20:] for call in calls)
    assert mean_of_speech(rung) == pytest.approx(mean_of_speech(plain), abs=1e-5)
    assert [one.valence for one in rung] == pytest.approx([one.valence for one in plain], abs=1e-5)


def test_forgetting_everything_leaves_training_finite():
    folder = open_folder("emotion")
    weights = {**folder.weights(), "controls.output.bias": np.float32([0, 100])}
    front_end, network = (
        [np.zeros((1, *shape), "f") for shape in state.values()]
        for state in (folder.cell.front_end_state, folder.cell.network_state)
    )
    features, _ = folder.cell.front_end(NUMPY, SPEECH[None], front_end)
    assert np.isfinite(folder.cell.network(NUMPY, weights, features, network, lambda x: x)[0]).all()
