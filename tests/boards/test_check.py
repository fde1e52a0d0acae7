import hashlib
import json
import shutil

import numpy as np
import pytest

from concealnet.nn.folder import open_folder, shipped_names
from concealnet_cli.main import main


def test_every_shipped_model_matches_its_golden_vectors_on_every_backend(capsys):
    assert main(["board", "check", "--json", "--model", *shipped_names()]) == 0
    checked = {(check["model"], check["backend"]) for check in json.loads(capsys.readouterr().out)}
    assert checked == {(model, backend) for model in shipped_names() for backend in ("litert", "onnx", "numpy")}


@pytest.mark.parametrize(("vector", "factor"), [("stream/output", 0.5), ("step/in/frame", np.nan)])
def test_a_mismatch_fails(tmp_path, capsys, vector, factor):
    model = shutil.copytree(open_folder("lstm").location, tmp_path / "model")
    golden = dict(np.load(model / "golden.npz"))
    golden["step/in/mask"][:] = 1
    np.savez(model / "golden.npz", **golden | {vector: golden[vector] * np.float32(factor)})
    manifest = json.loads((model / "manifest.json").read_text())
    manifest["files"]["golden.npz"] = hashlib.sha256((model / "golden.npz").read_bytes()).hexdigest()
    (model / "manifest.json").write_text(json.dumps(manifest))
    assert main(["board", "check", "--json", "--model", str(model)]) == 1
    on_numpy = json.loads(capsys.readouterr().out)[-1]
    assert on_numpy["agreement_db"][vector.split("/")[0]] < 10
    assert not on_numpy["passed"]


def test_a_repeated_option_checks_each_model(capsys):
    assert main(["board", "check", "--json", "--model", "emotion", "--model", "lstm"]) == 0
    assert {check["model"] for check in json.loads(capsys.readouterr().out)} == {"emotion", "lstm"}
