"""What 0.1.0 stored still opens, and gives what it gave there."""

import tarfile

import numpy as np
import pytest

import concealnet
from concealnet.dsp.agreement import agreement_db
from stored_models import RELEASES, results, run, write_features, write_speakers

ROUNDING_DB = 50  # An error this far under the signal is another processor's rounding.
EXPORTED = ("pitch", "lstm", "emotion", "end-to-end")
CASES = [
    *((name, backend, 16000) for name in EXPORTED for backend in ("numpy", "litert", "onnx")),
    *((name, "numpy", rate) for name in ("pitch", "lstm", "emotion") for rate in (8000, 48000)),
    *((name, "numpy", rate) for name in ("profile", "profile-with-emotion") for rate in (16000, 48000)),
]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("0.1.0")
    for path in (RELEASES / "0.1.0").glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder / path.name.removesuffix(".tar.xz"), filter="data")
    return folder


def disagreements(expected, found, least_db=ROUNDING_DB):
    assert {name: values.shape for name, values in found.items()} == {name: expected[name].shape for name in expected}
    agreement = {name: agreement_db([expected[name]], [found[name]]) for name in expected}
    return {name: f"{decibels:.0f} dB" for name, decibels in agreement.items() if decibels < least_db}


def stored_results(folder, backend, rate):
    prefix = f"{backend} {rate} "
    with np.load(folder / "results.npz") as archive:
        return {name.removeprefix(prefix): archive[name] for name in archive if name.startswith(prefix)}


@pytest.mark.parametrize(("name", "backend", "rate"), CASES)
def test_a_model_gives_the_same_results(stored, name, backend, rate):
    expected, found = (
        stored_results(stored / name, backend, rate),
        results(concealnet.load(stored / name, backend), rate),
    )
    assert not disagreements(expected, found)
    if "readings" in expected:  # Their times would hide a small change.
        np.testing.assert_allclose(found["readings"], expected["readings"], atol=2e-3)


@pytest.mark.parametrize("name", ["pitch", "lstm", "emotion", "profile"])
def test_the_default_backend_does_too(stored, name):
    assert not disagreements(
        stored_results(stored / name, "numpy", 16000), results(concealnet.load(stored / name), 16000)
    )


@pytest.mark.parametrize("name", ["profile", "profile-with-emotion"])
def test_a_profile_now_withholds_its_readings_of_another_bandwidth(stored, caplog, name):
    readings = results(concealnet.load(stored / name), 8000)["readings"]
    assert not readings[:, 3].any()
    assert np.abs(readings[:, 1:3]).max() < 0.1
    assert "far from what this profile was fitted on" in caplog.text


@pytest.mark.parametrize("name", EXPORTED)
def test_the_golden_vectors_still_check(stored, name):
    run("board", "check", "--model", stored / name)


def test_a_profile_of_imported_features_gives_the_same_table(stored, tmp_path):
    profile = stored / "profile-of-features"
    run("profile", "apply", profile, write_features(tmp_path / "in.csv", 10, 5), "-o", tmp_path / "out.csv")
    found, expected = (
        np.loadtxt(path, delimiter=",", skiprows=1) for path in (tmp_path / "out.csv", profile / "results.csv")
    )
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("name", ["lstm", pytest.param("pitch", marks=pytest.mark.slow)])
def test_a_checkpoint_resumes_to_the_same_weights(stored, tmp_path, capsys, name):
    folder = stored / f"{name}-checkpoint"
    run("train", folder / "recipe.toml", "--data", write_speakers(tmp_path / "speakers"), "-o", folder / "model")
    assert " 2/4 " in capsys.readouterr().err.splitlines()[1]  # A run from the start would reach the same weights.
    with np.load(folder / "final_weights.npz") as expected, np.load(folder / "model/weights.npz") as found:
        assert not disagreements(expected, found, least_db=40)
