import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import tensorflow as tf

import concealnet
from concealnet.dsp.concordance import ccc
from concealnet.nn.backends import numpy_engine
from concealnet.nn.folder import build_cell, open_folder
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.corpora.corpus import open_corpus
from concealnet_training import trainer
from concealnet_training.objective import TrainingData
from concealnet_training.plc.next_frame import stressed_loss
from concealnet_training.recipe import load_recipe, shipped_recipes
from concealnet_training.saving import as_stored
from concealnet_training.tf_ops import TENSORFLOW

SMALL_INTERPOLATOR = {"encoder_units": 8, "frame_units": 8, "bin_units": 8}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    for index, part in enumerate(np.array_split(bundled_speech(), 4)):
        soundfile.write(folder / f"{index}.wav", part, 16000)
    return TrainingData(open_corpus(folder))


def shrunk(name, config, steps, options=(), **changes):
    recipe = load_recipe(name)
    stages = [
        replace(stage, steps=steps, epochs=0, batch_size=4, options={**stage.options, **dict(options)})
        for stage in recipe.stages
    ]
    return replace(recipe, config=config, stages=tuple(stages), **changes)


def weights_of(folder):
    return open_folder(folder).weights()


@pytest.mark.parametrize("name", ["default", "lstm"])
def test_tensorflow_and_numpy_run_the_same_cell(name):
    """In a batch as in training, against one example at a time as in a stream."""
    folder = open_folder(name)
    cell, weights = folder.cell, folder.weights()
    engine, rng = numpy_engine(cell, weights), np.random.default_rng(0)
    speech = bundled_speech()
    inputs = {"history": np.stack([speech[start : start + 640] * 10 for start in (3000, 9000, 20000)])}
    inputs["sides"] = np.stack([inputs["history"], np.roll(inputs["history"], 1, 0)], 1)
    inputs["place"] = np.array([[0, 320], [480, 900], [0, 100]], np.float32)
    for entry_name, entry in cell.entries.items():
        for tensor, shape in entry.inputs.items():
            inputs.setdefault(tensor, rng.uniform(0, 300 if tensor == "lengths" else 1, (3, *shape)).astype(np.float32))
        given = [inputs[tensor] for tensor in entry.inputs]
        batched = entry.function(TENSORFLOW, {k: tf.constant(v) for k, v in weights.items()}, *map(tf.constant, given))
        for row in range(3):
            for got, expected in zip(batched, engine.run[entry_name](*(x[row : row + 1] for x in given)), strict=True):
                np.testing.assert_allclose(got[row], expected[0], atol=3e-3, rtol=1e-3)
        inputs |= {tensor: value.numpy() for tensor, value in zip(entry.outputs, batched, strict=True)}


def test_what_a_lost_sample_holds_never_reaches_the_state():
    engine = concealnet.load("lstm", "numpy").engine
    mask = (np.arange(100) < 60).astype(np.float32)[None]
    frame = np.where(mask, np.float32(0.5), np.float32("nan"))
    concealed, *state = engine.run["step"](frame, mask, *engine.initial_state("step"))
    np.testing.assert_array_equal(concealed, mask * 0.5)
    assert all(np.isfinite(tensor).all() for tensor in state)


def test_stress_weighs_three_passes_by_sevenths():
    audio = bundled_speech()[2000:4000]
    expected = sum(w / 7 * (1 - ccc(audio[100 * i :], audio[: -100 * i] * 0.9**i)) for i, w in [(1, 1), (2, 2), (3, 4)])
    loss = stressed_loss(lambda frames, _: frames * 0.9, tf.constant(audio.reshape(-1, 1, 100)), 3)
    assert float(loss) == pytest.approx(expected, abs=1e-5)


def test_recipes_have_the_stated_sizes():
    def parameters(name):
        recipe = load_recipe(name)
        return sum(np.prod(shape) for shape in build_cell(recipe.cell, recipe.config).weights.values())

    assert {"default", "lstm", "paper"} <= set(shipped_recipes())
    assert parameters("paper") == 2 * (4 * 768 * 869 + 4 * 768 * 1537 + 769 * 256 + 257 * 100)
    assert parameters("lstm") / 2 == pytest.approx(400_000, rel=0.02)
    assert [(stage.epochs, stage.learning_rate) for stage in load_recipe("paper").stages] == [(80, 0.0045), (40, 0.003)]


@pytest.mark.parametrize("muon", [False, True])
def test_a_killed_run_resumes_to_the_same_weights(data, tmp_path, monkeypatch, muon):
    recipe = shrunk("lstm", {"lstm_units": [8], "dense_units": 8}, 6, {"frames": 6}, validate_every=2)
    recipe = replace(recipe, stages=tuple(replace(stage, muon=muon) for stage in recipe.stages))
    trainer.train(recipe, data, tmp_path / "whole")
    save = trainer.save_checkpoint

    def save_and_die(*args):
        save(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "save_checkpoint", save_and_die)
        with pytest.raises(KeyboardInterrupt):
            trainer.train(recipe, data, tmp_path / "resumed")
    assert not (tmp_path / "resumed").exists()
    with pytest.raises(concealnet.InputError, match="another recipe"):
        trainer.train(replace(recipe, seed=1), data, tmp_path / "resumed")
    trainer.train(recipe, data, tmp_path / "resumed")

    np.testing.assert_equal(weights_of(tmp_path / "resumed"), weights_of(tmp_path / "whole"))
    assert list((tmp_path / "whole.run").rglob("events.out.tfevents.*"))


@pytest.mark.parametrize(
    ("name", "config", "options"),
    [
        ("paper", {"lstm_units": [8, 8], "dense_units": 8}, {"segment_seconds": 0.1}),
        (
            "default",
            {
                "encoder_units": 8,
                "units": 80,
                "merge_units": 8,
                "noise_from_hz": 600,
                "interpolator": SMALL_INTERPOLATOR,
            },
            {},
        ),
    ],
)
def test_a_recipe_trains_every_matrix_and_gives_a_model_that_loads(data, tmp_path, name, config, options):
    recipe = shrunk(name, config, 3, options)
    recipe = replace(recipe, stages=tuple(replace(stage, weight_decay=0) for stage in recipe.stages))
    trainer.train(recipe, data, tmp_path / "model")
    initial = as_stored(trainer.initial_weights(build_cell(recipe.cell, config), recipe.seed), recipe.int8_weights)
    for tensor, values in weights_of(tmp_path / "model").items():
        assert np.any(values != initial[tensor]), tensor
    lost = np.arange(8000) % 1000 > 680
    assert concealnet.load(tmp_path / "model").repair(bundled_speech()[:8000], lost)[lost].any()


def test_int8_weights_are_stored_as_the_backends_round_them():
    kernel = np.random.default_rng(0).standard_normal((64, 32), np.float32) * np.arange(1, 33)
    stored = as_stored({"kernel": kernel}, as_int8=True)["kernel"]
    steps = np.abs(kernel).max(0) / 127
    np.testing.assert_allclose(stored / steps, np.rint(stored / steps), atol=0.15)
    np.testing.assert_allclose(stored / steps, kernel / steps, atol=0.6)


@pytest.mark.slow
def test_a_compiled_stage_trains_as_a_plain_one_does(data, tmp_path, monkeypatch):
    recipe = shrunk("default", {**load_recipe("default").config, "interpolator": SMALL_INTERPOLATOR}, 3)
    recipe = replace(recipe, stages=recipe.stages[-1:])
    plain = trainer.train(recipe, data, tmp_path / "plain")
    monkeypatch.setattr(trainer, "_STEPS_WORTH_COMPILING", 1)
    assert trainer.train(recipe, data, tmp_path / "compiled") == pytest.approx(plain, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cell = ", "not a valid recipe"),
        ('cell = "lstm"\nconfig = {}', "no .*stages"),
        ("[[stages]]\nspeed = 1", "speed"),
    ],
)
def test_a_wrong_recipe_names_the_cause(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(concealnet.InputError, match=cause):
        load_recipe(str(tmp_path / "mine.toml"))


def test_force_does_not_replace_a_folder_that_holds_the_speech(data, tmp_path):
    shutil.copytree(str(open_folder("lstm").location), tmp_path, dirs_exist_ok=True)
    speech = shutil.copytree(data.corpus.clips[0].path.parent, tmp_path / "speech")
    recipe = shrunk("lstm", {"lstm_units": [8], "dense_units": 8}, 1)
    with pytest.raises(concealnet.InputError, match="holds the input"):
        trainer.train(recipe, TrainingData(open_corpus(speech)), tmp_path, force=True)
    assert len(list(speech.iterdir())) == 4
