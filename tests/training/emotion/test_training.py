import json

import numpy as np
import pytest

import concealnet
from concealnet.dsp.concordance import ccc
from concealnet.emotion.cells.layers import no_dropout
from concealnet.emotion.model import EmotionModel
from concealnet.nn.backends import numpy_engine
from concealnet.nn.folder import build_cell, open_folder
from concealnet.nn.ops import NUMPY
from concealnet_cli.main import main
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.simulation.markov import MarkovLoss
from concealnet_training.recipe import load_recipe
from rated_speech import label_rows, voice, write_recola

SPEECH = bundled_speech()[:32000]
SMALL_RECIPE = """
cell = "voice"
config = { channels = [16, 16, 16, 16], dense_units = 16, decay = 0.5 }
[[stages]]
objective = "emotion"
steps = 150
batch_size = 8
learning_rate = 0.005
anneal = true
[stages.options]
segment_seconds = 2
copies = 2
augment = { speed = 0.02, gain_db = 6, microphone = 0.3, noise = 0.5, gate = 0.3, telephone = 0.5, loss = 0.5 }
noise_share = 0.05
mixup = 0.1
"""


def estimates(model, audio):
    return np.array([(reading.arousal, reading.valence) for reading in model.track(audio)])


@pytest.mark.parametrize("name", ["emotion", "emotion-paper"])
def test_what_training_unrolls_is_what_streams(name):
    recipe, rng = load_recipe(name), np.random.default_rng(0)
    cell = build_cell(recipe.cell, recipe.config)
    weights = {key: rng.normal(0, shape[0] ** -0.5 / 2, shape).astype("f") for key, shape in cell.weights.items()}
    batch = np.stack([SPEECH[::-1], SPEECH])
    front, rest = (
        [np.zeros((2, *shape), "f") for shape in one.values()] for one in (cell.front_end_state, cell.network_state)
    )
    whole, _ = cell.network(NUMPY, weights, cell.front_end(NUMPY, batch, front)[0], rest, no_dropout)
    streamed = estimates(EmotionModel({}, numpy_engine(cell, weights)), SPEECH)
    assert streamed.std(axis=0).min() > 1e-4
    np.testing.assert_allclose(streamed, whole[1, :, :2].clip(-1, 1), atol=2e-5)


def test_the_papers_recipe_has_the_papers_layers():
    recipe = load_recipe("emotion-paper")
    shapes = build_cell(recipe.cell, recipe.config).weights
    assert [shapes[f"convolution{block}.kernel"] for block in range(3)] == [(27, 47), (14 * 47, 47), (3 * 47, 47)]
    assert [shapes[f"lstm{layer}.recurrent"][0] for layer in range(2)] == [85, 85]
    assert shapes["dense.kernel"] == (85, 65)


def test_training_on_a_recola_tree_learns_its_labels(tmp_path):
    (tmp_path / "small.toml").write_text(SMALL_RECIPE)
    data = write_recola(tmp_path / "recola", "individual", seconds=20, subjects=4)
    assert main(["train", str(tmp_path / "small.toml"), "--data", str(data), "-o", str(tmp_path / "model")]) == 0
    valence = estimates(concealnet.load(tmp_path / "model"), voice(20, seed=9))[:, 1]
    assert ccc(valence, label_rows(20, seed=9)[2::5, 2]) > 0.7


@pytest.mark.slow
def test_the_papers_model_trains_exports_and_is_scored_on_a_recola_tree(tmp_path, capsys):
    data, model, exported = write_recola(tmp_path / "recola", "public", seconds=2), tmp_path / "a", tmp_path / "b"
    assert main(["train", "emotion-paper", "--data", str(data), "--steps", "3", "-o", str(model)]) == 0
    assert main(["export", str(model), "-o", str(exported)]) == 0
    capsys.readouterr()
    assert main(["bench", "emotion", "--data", str(data), "--model", str(exported), "--json"]) == 0
    backends = json.loads(capsys.readouterr().out)["models"][str(exported)]["backends"]
    assert backends["onnx float32"]["ccc"] == pytest.approx(backends["numpy float32"]["ccc"], abs=1e-3)
    assert open_folder(model).manifest["training"]["data"][0]["corpus"] == "recola"


@pytest.mark.slow
def test_the_end_to_end_graph_conceals_and_then_listens(tmp_path):
    assert main(["export", "emotion", "--concealer", "lstm", "--precision", "float32", "-o", str(tmp_path / "a")]) == 0
    lost = MarkovLoss(0.1, 0.9).samples(len(SPEECH), 100, np.random.default_rng(0))
    for backend in ("numpy", "litert", "onnx"):
        concealed, readings = concealnet.load(tmp_path / "a", backend).run(np.where(lost, 0.9, SPEECH), lost)
        np.testing.assert_array_equal(concealed[~lost], SPEECH[~lost])
        assert ccc(concealed[lost], SPEECH[lost]) > 0.2
        np.testing.assert_allclose(
            readings[:, :2], estimates(concealnet.load("emotion", "numpy"), concealed), atol=2e-3
        )
