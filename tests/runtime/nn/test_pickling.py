import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import concealnet
from backends import load_or_skip
from concealnet.nn.backends import BACKENDS
from concealnet.nn.folder import SHIPPED, build_cell, open_folder
from concealnet_training.saving import new_manifest, write_weights


def copy_of(model):
    copy = pickle.loads(pickle.dumps(model))
    assert (type(copy), copy.backend, copy.precision) == (type(model), model.backend, model.precision)
    return copy


def one_gap(audio):
    return np.arange(len(audio)) // 320 == 25


def random_model(folder, cell, config, **training):
    rng = np.random.default_rng(0)
    weights = {name: rng.uniform(0.01, 0.02, shape) for name, shape in build_cell(cell, config).weights.items()}
    write_weights(folder, new_manifest(cell, config, {}, training), weights)
    return concealnet.load(folder)


def test_a_concealer_conceals_the_same(model, speech):
    audio = speech[:16000]
    assert np.array_equal(copy_of(copy_of(model)).repair(audio, one_gap(audio)), model.repair(audio, one_gap(audio)))


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_emotion_model_reads_the_same(backend, speech):
    model = load_or_skip("emotion", backend)
    assert copy_of(model).track(speech[:16000]) == model.track(speech[:16000])


def test_a_profile_estimates_the_same(tmp_path):
    config = {"features": ["a", "b"], "history_steps": 4, "delay_steps": 1, "imported": True}
    profile = random_model(tmp_path, "profile", config, feature_means=[9, 10], feature_spreads=[6, 6])
    features = np.arange(20.0).reshape(10, 2)
    assert np.array_equal(copy_of(profile).estimate(features), profile.estimate(features))


def test_an_end_to_end_model_runs_the_same(tmp_path, speech):
    concealer, emotion = open_folder("lstm").manifest, open_folder("emotion").manifest
    config = {"concealer": concealer["config"], "level_update": 0.1}
    config |= {"emotion_cell": emotion["cell"], "emotion": emotion["config"]}
    model, audio = random_model(tmp_path, "end_to_end", config), speech[:9600]
    assert np.array_equal(copy_of(model).run(audio, one_gap(audio))[1], model.run(audio, one_gap(audio))[1])


def test_a_spawned_worker_needs_no_folder(tmp_path, speech):
    model, audio = concealnet.load(shutil.copytree(SHIPPED / "default", tmp_path / "model")), speech[:16000]
    shutil.rmtree(tmp_path / "model")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        repaired = pool.submit(model.repair, audio, one_gap(audio)).result()
    assert np.array_equal(repaired, model.repair(audio, one_gap(audio)))
