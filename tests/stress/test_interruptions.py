"""Commands that are killed midway, or that run out of disk."""

import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet_cli.main import main
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.outputs import new_file, new_folder
from limited_runs import listing, run, start, stderr_of, wait_until

RECIPE = """
cell = "lstm"
validate_every = 20
config = { lstm_units = [8], dense_units = 8 }
[[stages]]
objective = "next_frame"
steps = 200
batch_size = 4
learning_rate = 0.003
options = { segment_seconds = 0.1 }
"""


@contextmanager
def room_for(size):
    """No file may grow past `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_repair_keeps_the_old_output_and_the_next_clears_up(tmp_path, damaged, stop):
    source, output = damaged(tmp_path / "in.wav", 600), tmp_path / "out.wav"
    output.write_text("old")
    with start("repair", source, "-o", output, "--force") as process:
        wait_until(process, lambda: any(path.stat().st_size > 1000 for path in tmp_path.glob(".partial-*/out.wav")))
        process.send_signal(stop)
        assert stderr_of(process) == ""
    assert output.read_text() == "old"
    assert len(listing(tmp_path)) == (3 if stop == signal.SIGKILL else 2)

    assert main(["repair", str(damaged(source)), "-o", str(output), "--force"]) == 0
    assert listing(tmp_path) == ["in.wav", "out.wav"]


def test_a_second_writer_leaves_the_first_alone(tmp_path):
    with new_file(tmp_path / "a.txt") as staged:
        staged.write_text("first")
        with pytest.raises(concealnet.InputError, match="being written"), new_file(tmp_path / "a.txt"):
            pass
        with new_file(tmp_path / "b.txt") as other:
            other.write_text("second")
    assert [(tmp_path / name).read_text() for name in listing(tmp_path)] == ["first", "second"]


def test_ctrl_c_between_the_two_renames_keeps_the_old_folder(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with new_folder(tmp_path / "model", "marker") as folder:
        (folder / "marker").write_text("old")
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "model", "marker", force=True):
        pass
    assert (tmp_path / "model" / "marker").read_text() == "old"


@pytest.mark.parametrize("command", ["repair", "simulate"])
@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".mp3"])
@pytest.mark.parametrize("missing_bytes", [20, 8000])
def test_a_full_disk_is_named_and_keeps_the_old_output(tmp_path, capsys, damaged, command, suffix, missing_bytes):
    output = tmp_path / f"out{suffix}"
    arguments = [command, str(damaged(tmp_path / "in.wav")), "-o", str(output), "--force"]
    assert main(arguments) == 0
    old, before = output.read_bytes(), listing(tmp_path)
    with room_for(len(old) - missing_bytes):
        status = main(arguments)
    assert status == 1
    assert capsys.readouterr().err.endswith(f"concealnet {command}: {output}: File too large\n")
    assert (output.read_bytes(), listing(tmp_path)) == (old, before)


@pytest.mark.slow
def test_training_resumes_after_a_kill_and_after_a_full_disk(tmp_path):
    (tmp_path / "speech").mkdir()
    for index, part in enumerate(np.array_split(bundled_speech(), 4)):
        soundfile.write(tmp_path / "speech" / f"{index}.wav", part, 16000)
    (tmp_path / "recipe.toml").write_text(RECIPE)
    model, checkpoint = tmp_path / "model", tmp_path / "model.run" / "checkpoint.npz"
    arguments = ["train", tmp_path / "recipe.toml", "--data", tmp_path / "speech", "-o", model]

    with start(*arguments) as process:
        wait_until(process, checkpoint.exists)
        process.kill()
    saved = checkpoint.read_bytes()
    status, errors = run(*arguments, RLIMIT_FSIZE=len(saved) // 2)
    assert (status, errors.splitlines()[-1]) == (1, f"concealnet train: {checkpoint}: File too large")
    assert checkpoint.read_bytes() == saved
    assert not model.exists()

    status, errors = run(*arguments)
    assert status == 0
    assert "/200" in errors
    assert " 0/200" not in errors
    assert concealnet.load(model).stream().conceal(10).shape == (10,)
    assert not list(tmp_path.rglob(".partial-*"))


@pytest.mark.slow
def test_an_export_that_has_no_room_or_is_killed_as_it_writes_leaves_no_model(tmp_path):
    arguments = ["export", "lstm", "--precision", "float16", "-o", tmp_path / "model"]
    status, _ = run(*arguments, RLIMIT_FSIZE=1_000_000)
    assert (status, listing(tmp_path)) == (1, [])

    # Writing takes milliseconds, so the process kills itself, once the graphs are written and the manifest is not.
    dying = f"""
import os, sys
from concealnet_cli.main import main
def die(event, details):
    if event == "open" and ".partial-" in str(details[0]) and str(details[0]).endswith("manifest.json"):
        os.kill(os.getpid(), {signal.SIGKILL:d})
sys.addaudithook(die)
main({list(map(str, arguments))!r})
"""
    assert subprocess.run([sys.executable, "-c", dying], capture_output=True).returncode == -signal.SIGKILL
    assert list(tmp_path.glob(".partial-*/new/*.tflite"))
    assert not (tmp_path / "model").exists()
