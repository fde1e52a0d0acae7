import hashlib
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import concealnet
from concealnet.nn.folder import open_folder
from concealnet.plc.concealer import play_through

SHIPPED = Path(concealnet.__file__).parent / "models"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(SHIPPED / "default", tmp_path / "model"))


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def replace_file(folder, name, content):
    (folder / name).write_bytes(content)
    edit_manifest(folder, lambda manifest: manifest["files"].update({name: hashlib.sha256(content).hexdigest()}))


def replace_weights(folder, bias):
    content = io.BytesIO()
    np.savez(content, **{**np.load(folder / "weights.npz"), "encode0.bias": bias})
    replace_file(folder, "weights.npz", content.getvalue())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "manifest.json").unlink(), "manifest.json is missing"),
        (lambda f: (f / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda f: (f / "manifest.json").write_bytes(b"\xff\x00\xfe"), "manifest.json is damaged"),
        (lambda f: (f / "manifest.json").write_text("[]"), "no format_version"),
        (lambda f: (f / "weights.npz").unlink(), "weights.npz is missing"),
        (lambda f: (f / "step.int8.tflite").write_bytes(b"cut"), "step.int8.tflite is damaged"),
        (lambda f: edit_manifest(f, lambda m: m.update(format_version=99)), "99 is newer.*upgrade"),
        (lambda f: edit_manifest(f, lambda m: m.pop("config")), "no valid 'config'"),
        (lambda f: edit_manifest(f, lambda m: m.update(cell="os.system")), "unknown cell"),
        (lambda f: edit_manifest(f, lambda m: m["config"].update(depth=1)), "depth"),
        (lambda f: edit_manifest(f, lambda m: m["stream"].update(cross_fade_samples=999)), "cross-fade"),
        (lambda f: edit_manifest(f, lambda m: m["files"].update({"../secret": ""})), "outside the folder"),
        (lambda f: edit_manifest(f, lambda m: m["files"].pop("weights.npz")), "no SHA-256 for weights.npz"),
        (lambda f: replace_file(f, "weights.npz", b"not an archive"), "does not hold"),
        (lambda f: replace_weights(f, np.zeros(3)), "has shape"),
        (lambda f: replace_weights(f, np.load(f / "weights.npz")["encode0.bias"] * np.nan), "NaN"),
    ],
)
def test_a_damaged_folder_names_the_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(concealnet.ModelError, match=cause):
        concealnet.load(folder, "numpy")


@pytest.mark.parametrize(("backend", "suffix"), [("litert", "tflite"), ("onnx", "onnx")])
def test_the_wrong_graph_is_refused_at_load(folder, backend, suffix):
    replace_file(folder, f"step.int8.{suffix}", (SHIPPED / "lstm" / f"step.int8.{suffix}").read_bytes())
    with pytest.raises(concealnet.ModelError, match="cannot load"):
        concealnet.load(folder, backend)


def test_a_pickle_among_the_weights_is_never_run(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    replace_weights(folder, np.array([Trap()]))
    with pytest.raises(concealnet.ModelError, match="does not hold"):
        concealnet.load(folder, "numpy")
    assert not (tmp_path / "ran").exists()


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(concealnet.ModelError, match=r"default.*lstm"):
        concealnet.load("defualt")


def test_auto_picks_litert_and_numpy_where_there_are_no_graphs(folder):
    # Other settings, since a copy of a shipped model would run on that model's native library.
    edit_manifest(folder, lambda manifest: manifest["stream"].update(cross_fade_samples=41))
    assert concealnet.load(folder).backend == "litert"
    edit_manifest(folder, lambda manifest: manifest.update(graphs={}))
    assert concealnet.load(folder).backend == "numpy"
    with pytest.raises(concealnet.ModelError, match="concealnet export"):
        concealnet.load(folder, "onnx")


def test_shipped_models_reproduce_their_golden_stream(name, model):
    golden = np.load(io.BytesIO(open_folder(name).files["golden.npz"]))
    audio, lost, expected = (golden[f"stream/{part}"] for part in ("audio", "lost", "output"))
    error = play_through(model.stream(), audio, lost) - expected
    assert np.sum(error**2) < (1e-6 if model.backend == "numpy" else 0.02) * np.sum(expected[lost] ** 2)


def test_each_graph_of_the_default_model_is_about_a_megabyte_at_most():
    for name, content in open_folder("default").files.items():
        if name.endswith((".tflite", ".onnx")):
            assert len(content) <= (1_250_000 if name.startswith("gap_frames") else 1_000_000), name
