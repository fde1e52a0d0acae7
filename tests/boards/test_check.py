import json

import numpy as np
import pytest

import concealnet
from concealnet.nn.folder import GOLDEN_FILE, open_folder, shipped_names
from concealnet.plc import extrapolation
from concealnet.plc.concealer import Concealer
from concealnet.plc.stream import Stream
from concealnet_boards.golden import check_model, golden_vectors
from concealnet_cli.main import main
from concealnet_training.saving import packed, write_files


def edited_copy(name, folder, vectors=None, **settings):
    model = open_folder(name)
    manifest = model.manifest | {"stream": model.manifest["stream"] | settings}
    write_files(folder, manifest, model.files | ({GOLDEN_FILE: packed(vectors)} if vectors else {}))
    return str(folder)


def failures(model):
    """What every backend that runs the Python stream finds wrong."""
    return set.intersection(*(set(check.failed) for check in check_model(model) if check.backend != "native"))


def test_every_shipped_model_matches_its_golden_vectors_on_every_backend(capsys):
    assert main(["board", "check", "--json", "--model", *shipped_names()]) == 0
    checked = {(check["model"], check["backend"]) for check in json.loads(capsys.readouterr().out)}
    assert checked >= {(model, backend) for model in shipped_names() for backend in ("litert", "onnx", "numpy")}


@pytest.mark.parametrize("name", ["default", "lstm"])
class TestTheGoldenStreamsNotice:
    def test_a_missing_fade(self, name, tmp_path):
        assert "fade" in failures(edited_copy(name, tmp_path, fade_start_samples=7600, fade_end_samples=7680))

    def test_a_missing_cross_fade(self, name, tmp_path):
        assert "cross-fade" in failures(edited_copy(name, tmp_path, cross_fade_samples=1))

    def test_a_missing_limiter(self, name, monkeypatch):
        monkeypatch.setattr(extrapolation, "limited", lambda ops, audio, ceiling, gain: (audio, gain))
        assert "limiter" in failures(name)

    def test_a_missing_high_band(self, name, monkeypatch):
        monkeypatch.setattr(extrapolation, "with_high_band", lambda ops, block, *rest: (block, rest[-1]))
        assert "high band" in failures(name)

    def test_missing_resampling(self, name, monkeypatch):
        stream = Concealer.stream
        monkeypatch.setattr(Concealer, "stream", lambda model, *_: stream(model))
        assert failures(name) >= {"8 kHz", "48 kHz"}

    def test_an_ignored_next_packet(self, name, monkeypatch):
        conceal = Stream.conceal
        monkeypatch.setattr(Stream, "conceal", lambda stream, n, out=None, next_packet=None: conceal(stream, n, out))
        assert failures(name) == {"both sides", "48 kHz, both sides"}


@pytest.mark.parametrize(("vector", "factor"), [("stream/output", 0.5), ("step/in/frame", np.nan)])
def test_a_mismatch_fails_and_is_named(tmp_path, capsys, vector, factor):
    golden = golden_vectors(open_folder("lstm"))
    golden["step/in/mask"][:] = 1
    model = edited_copy("lstm", tmp_path, golden | {vector: golden[vector] * np.float32(factor)})
    assert main(["board", "check", "--model", model]) == 1
    on_numpy = capsys.readouterr().out.splitlines()[-1]
    assert vector.split("/")[0] in on_numpy.partition("does NOT match its golden vectors in")[2].partition("(")[0]


def test_vectors_without_golden_streams_still_check(tmp_path):
    golden = golden_vectors(open_folder("lstm"))
    model = edited_copy("lstm", tmp_path, {name: golden[name] for name in golden if not name.startswith("streams/")})
    checks = list(check_model(model))
    assert all(check.passed for check in checks)
    assert list(checks[-1].agreement_db) == [*concealnet.load(model, "numpy").engine.run, "stream"]


def test_a_repeated_option_checks_each_model(capsys):
    assert main(["board", "check", "--json", "--model", "emotion", "--model", "lstm"]) == 0
    assert {check["model"] for check in json.loads(capsys.readouterr().out)} == {"emotion", "lstm"}
