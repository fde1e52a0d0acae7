"""Cells, sizes and settings that no shipped model has."""

import numpy as np
import pytest

import concealnet
from c_player import played, random_calls
from concealnet.dsp.agreement import agreement_db
from concealnet.nn.backends import native
from concealnet.nn.folder import build_cell
from concealnet_export.c.native import build_native, host_compiler
from concealnet_training.saving import new_manifest, write_weights

pytestmark = pytest.mark.slow


@pytest.fixture
def on_both(tmp_path, monkeypatch):
    """A model with random weights, in C and on numpy."""

    def build(cell, config, stream):
        rng, shapes = np.random.default_rng(0), build_cell(cell, config).weights
        weights = {name: rng.normal(0, 0.6 * shape[0] ** -0.5, shape) for name, shape in shapes.items()}
        write_weights(tmp_path, new_manifest(cell, config, stream, {}), weights)
        monkeypatch.setattr(native, "LIBRARIES", tmp_path / "native")
        build_native(
            native.LIBRARIES, [*host_compiler(), "-Wall", "-Wextra", "-Werror", "-DCONCEALNET_MAX_LANES=4"], [tmp_path]
        )
        return [concealnet.load(tmp_path, backend) for backend in ("native", "numpy")]

    return build


def test_a_stacked_lstm_with_the_shortest_cross_fade(on_both, speech_at):
    settings = {"cross_fade_samples": 1, "fade_start_samples": 0, "fade_end_samples": 333, "max_overshoot": 1.0}
    models = on_both("lstm", {"lstm_units": [33, 7], "dense_units": 5}, settings)
    for rate in (8000, 16000, 44100):
        calls = random_calls(speech_at(rate), rate, 0)
        found, expected = (played(model.stream(rate), calls) for model in models)
        gaps = [index for index, (method, _) in enumerate(c for c in calls if c[0] != "reset") if method == "conceal"]
        assert agreement_db([expected[index] for index in gaps], [found[index] for index in gaps]) > 20


@pytest.mark.parametrize(
    ("cell", "config"),
    [
        ("waveform", {"channels": 20, "lstm_units": 24, "dense_units": 9}),
        ("voice", {"channels": [9, 17, 20, 33], "dense_units": 11, "decay": 0.9}),
        ("gated_voice", {"channels": [9, 17, 20, 33], "dense_units": 11}),
    ],
)
def test_another_emotion_cell(on_both, speech_at, cell, config):
    found, expected = (
        [(reading.arousal, reading.valence) for reading in model.track(speech_at(16000))]
        for model in on_both(cell, config, {})
    )
    spread = np.ptp(expected, axis=0).max()
    assert spread > 0
    np.testing.assert_allclose(found, expected, atol=spread / 10)
