"""Wrote the archives in 0.1.0/. It runs on that release alone, with tests/ on PYTHONPATH."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from concealnet.folder import open_folder

import concealnet
from rated_speech import label_rows, write_recola, write_rows, write_voice
from stored_models import RELEASES, results, run, write_features, write_speakers

BACKENDS = ("numpy", "litert", "onnx")
RATES = (8000, 16000, 48000)
PITCH = """cell = "pitch"
config = {{ encoder_units = 8, units = 72, merge_units = 8, noise_from_hz = 2500 }}
stream = {{ cross_fade_samples = 56, fade_start_samples = 800, fade_end_samples = 4800 }}
validate_every = {half}
stages = [
  {{ objective = "gaps", steps = {steps}, batch_size = 4, learning_rate = 0.005, anneal = true, muon = true }},
  {{ objective = "merge", steps = {steps}, batch_size = 4, learning_rate = 0.005, anneal = true, muon = true }},
]
"""
LSTM = """cell = "lstm"
config = {{ lstm_units = [12], dense_units = 12 }}
stream = {{ cross_fade_samples = 32, fade_start_samples = 640, fade_end_samples = 2400, level_update = 0.25 }}
validate_every = {half}
[[stages]]
objective = "next_frame"
steps = {steps}
batch_size = 8
learning_rate = 0.01
options = {{ segment_seconds = 0.1 }}
"""
EMOTION = """cell = "voice"
config = {{ channels = [8, 8, 8, 8], dense_units = 8, decay = 0.5 }}
validate_every = {half}
[[stages]]
objective = "emotion"
steps = {steps}
batch_size = 8
learning_rate = 0.01
options = {{ segment_seconds = 2, noise_share = 0.05 }}
"""


def store_model(folder, target):
    """Graphs run at 16 kHz whatever the stream's rate, so numpy alone is tried at the others."""
    cases = [("numpy", rate) for rate in (RATES if folder.name != "end-to-end" else [16000])]
    cases += [(backend, 16000) for backend in BACKENDS[1:] if concealnet.load(folder).manifest["graphs"]]
    arrays = {
        f"{backend} {rate} {name}": values
        for backend, rate in cases
        for name, values in results(concealnet.load(folder, backend), rate).items()
    }
    np.savez(folder / "results.npz", **arrays)
    shutil.make_archive(target / folder.name, "xztar", folder)


def store_checkpoint(recipe, data, folder, target):
    """A run that ended after its first checkpoint, and the weights that it reached when it was started again."""
    folder.mkdir()
    (folder / "recipe.toml").write_text(recipe.format(steps=4, half=2))
    command = ["train", folder / "recipe.toml", "--data", data, "-o", folder / "model"]
    stop = (
        "import os; from concealnet_training import trainer; from concealnet_cli.main import main; "
        "save = trainer.save_checkpoint; trainer.save_checkpoint = lambda *a: (save(*a), os._exit(0)); main()"
    )
    subprocess.run([sys.executable, "-c", stop, *command], check=True)
    kept = shutil.copytree(folder, folder.with_suffix(".kept"), ignore=shutil.ignore_patterns("logs"))
    run(*command)
    shutil.copy(folder / "model/weights.npz", kept / "final_weights.npz")
    shutil.make_archive(target / folder.name, "xztar", kept)


def store_fixtures(work, target):
    speakers, rated = write_speakers(work / "speakers"), write_recola(work / "rated", "individual", 20, 4)
    for name, recipe, data in (("pitch", PITCH, speakers), ("lstm", LSTM, speakers), ("emotion", EMOTION, rated)):
        (work / "recipe.toml").write_text(recipe.format(steps=100, half=50))
        run("train", work / "recipe.toml", "--data", data, "-o", work / f"{name}-weights")
        run("export", work / f"{name}-weights", "--precision", "float32", "-o", work / name)
    run("export", work / "emotion", "--concealer", work / "lstm", "--precision", "float32", "-o", work / "end-to-end")
    audio, labels = write_voice(work / "voice.wav", 90), write_rows(work / "labels.csv", label_rows(90, lag=2.4))
    run("profile", "fit", audio, labels, "-o", work / "profile")
    # With the small emotion model in place of the shipped one.
    with mock.patch("concealnet_training.profile.open_folder", return_value=open_folder(work / "emotion-weights")):
        run("profile", "fit", audio, labels, "--with-emotion", "-o", work / "profile-with-emotion")
    for name in ("pitch", "lstm", "emotion", "end-to-end", "profile", "profile-with-emotion"):
        store_model(work / name, target)
    imported = work / "profile-of-features"
    run("profile", "fit", write_features(work / "a.csv", 90, 0), labels, "-o", imported)
    run("profile", "apply", imported, write_features(work / "b.csv", 10, 5), "-o", imported / "results.csv")
    shutil.make_archive(target / imported.name, "xztar", imported)
    for name, recipe in (("pitch", PITCH), ("lstm", LSTM)):
        store_checkpoint(recipe, speakers, work / f"{name}-checkpoint", target)


if __name__ == "__main__":
    (RELEASES / "0.1.0").mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch:
        store_fixtures(Path(scratch), RELEASES / "0.1.0")
