"""One file, so that the tests share an export however they are spread over workers."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import concealnet
from concealnet.errors import InputError, ModelError
from concealnet.nn.backends import graphs_in, open_engine
from concealnet.nn.backends.litert import open_interpreter
from concealnet.nn.folder import GOLDEN_FILE, open_folder
from concealnet.plc.concealer import play_through
from concealnet_boards.golden import stream_needed_db
from concealnet_cli.main import main
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.simulation.markov import MarkovLoss
from concealnet_export import tflite, variants
from concealnet_export.bounds import Fidelity, within_bounds
from concealnet_export.exporter import export
from concealnet_export.flatbuffer import Graph
from concealnet_export.golden.streams import golden_streams
from concealnet_export.verification import MIN_AGREEMENT_DB, ExportError
from firmware import Firmware

NAMES = ["lstm", *(pytest.param(name, marks=pytest.mark.slow) for name in ("default", "emotion"))]
TFLITE_PRECISIONS = [precision for backend, precision in variants.VARIANTS if backend == "litert"]
SPEECH = bundled_speech()[:64000]
LOST = MarkovLoss(0.5, 0.9).samples(len(SPEECH), 100, np.random.default_rng(3))


def agreement_db(expected, got):
    return -10 * np.log10(np.sum((got - expected) ** 2) / np.sum(expected**2) + 1e-12)


def golden_of(folder):
    return dict(np.load(io.BytesIO(folder.files[GOLDEN_FILE]), allow_pickle=False))


@pytest.mark.parametrize("name", NAMES)
def test_graphs_have_named_tensors_and_builtin_operators(exported, name):
    folder = open_folder(exported(name))
    assert len(folder.manifest["graphs"]) == 7
    for precision in TFLITE_PRECISIONS:
        for entry, content in graphs_in(folder, "litert", precision).items():
            graph, described = Graph(content), folder.manifest["entries"][entry]
            assert {name: graph.shape(tensor) for name, tensor in graph.inputs.items()} == described["inputs"]
            assert set(graph.outputs) == set(described["outputs"]) >= set(described["state"].values())
            assert "CUSTOM" not in map(graph.kind, graph.operators)  # TensorFlow's own operators would be those.


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("backend", "precision"), [*variants.VARIANTS, ("numpy", "float32")])
def test_each_variant_reproduces_the_golden_vectors(exported, name, backend, precision):
    folder, model = open_folder(exported(name)), concealnet.load(exported(name), backend, precision)
    golden, needed_db = golden_of(folder), MIN_AGREEMENT_DB[precision] - 5
    for entry, spec in folder.cell.entries.items():
        outputs = model.engine.run[entry](*(golden[f"{entry}/in/{tensor}"] for tensor in spec.inputs))
        assert agreement_db(golden[f"{entry}/out/{spec.outputs[0]}"], outputs[0]) > needed_db
    if name != "emotion":
        lost = golden["stream/lost"]
        played = play_through(model.stream(), golden["stream/audio"], lost)
        assert agreement_db(golden["stream/output"][lost], played[lost]) > needed_db


def test_precisions_shrink_the_files(lstm):
    size = {precision: len(graphs_in(lstm, "litert", precision)["step"]) for precision in TFLITE_PRECISIONS}
    assert size["float16"] < 0.55 * size["float32"]
    assert max(size["int8"], size["full-int8"], size["16x8"]) < 0.31 * size["float32"]


@pytest.mark.parametrize(("precision", "dtype"), [("full-int8", np.int8), ("16x8", np.int16)])
def test_integer_state_can_be_fed_straight_back(lstm, precision, dtype):
    """As firmware would, with nothing but the manifest's scales."""
    entry, part = lstm.cell.entries["step"], lstm.manifest["graphs"][f"tflite-{precision}"]["parts"]["step"]
    assert not part["float_operators"]
    scales, limits = part["scale_and_zero_point"], np.iinfo(dtype)
    interpreter, _, _ = open_interpreter(graphs_in(lstm, "litert", precision)["step"], entry)
    step, engine = interpreter.get_signature_runner(), open_engine(lstm, "litert", precision)

    def integers(name, values):
        steps = np.rint(values / np.float32(scales[name][0])) + scales[name][1]
        return steps.clip(limits.min, limits.max).astype(dtype)

    floats = engine.initial_state("step")
    state = {name: integers(name, zeros) for name, zeros in zip(entry.state, floats, strict=True)}
    for frame, lost in zip(SPEECH.reshape(-1, 1, 100) * 10, LOST.reshape(-1, 1, 100), strict=True):
        mask = (~lost).astype(np.float32)
        outputs = step(frame=integers("frame", frame), mask=integers("mask", mask), **state)
        state = {name: outputs[f"next_{name}"] for name in state}
        floats = engine.run["step"](frame, mask, *floats)[1:]
    for name, values in zip(entry.state, floats, strict=True):
        assert scales[name] == scales[f"next_{name}"]
        assert values.any()
        np.testing.assert_array_equal(state[name], integers(name, values))


@pytest.mark.slow
def test_the_manifest_says_what_stays_in_float(exported):
    parts = open_folder(exported("default")).manifest["graphs"]["tflite-16x8"]["parts"]
    assert parts["onset"]["float_operators"]["LOG"]
    assert parts["step"]["float_operators"]["GATHER"]
    assert parts["step"]["integer_multiplications"] > parts["step"]["float_multiplications"]


@pytest.mark.slow
def test_eight_bits_keep_the_default_model_within_the_bounds(exported):
    assert open_folder(exported("default")).manifest["graphs"]["tflite-full-int8"]["within_bounds"]


def test_a_graph_that_disagrees_is_refused(tmp_path, monkeypatch, lstm):
    def wrong_graph(entry, weights):
        return graphs_in(lstm, "litert", "float32")["backward_step"]

    monkeypatch.setattr(tflite, "float32_graph", wrong_graph)
    with pytest.raises(ExportError, match="tflite-float32 graph disagrees"):
        export("lstm", tmp_path / "out", ["float32"])
    assert not list(tmp_path.iterdir())


def test_the_source_is_left_unchanged(tmp_path, exported, rated_corpus):
    source = shutil.copytree(exported("lstm"), tmp_path / "source")
    before = {path.name: path.read_bytes() for path in source.iterdir()}
    for output, cause in ((source, "is an input"), (tmp_path, "holds the input source")):
        with pytest.raises(InputError, match=cause):
            export(source, output, force=True)
    command = ["export", str(source), "--precision", "float16", "--data", str(rated_corpus)]
    assert main([*command, "-o", str(tmp_path / "out")]) == 0
    assert list(open_folder(tmp_path / "out").manifest["graphs"]) == ["tflite-float16"]
    assert {path.name: path.read_bytes() for path in source.iterdir()} == before


def test_auto_never_picks_a_variant_outside_the_bounds(tmp_path, exported):
    folder = shutil.copytree(exported("lstm"), tmp_path / "model")
    manifest, picked = json.loads((folder / "manifest.json").read_text()), []
    manifest["stream"]["cross_fade_samples"] += 1  # so that no native library matches it
    (folder / "manifest.json").write_text(json.dumps(manifest))
    for _ in range(len(variants.VARIANTS) + 1):
        model = concealnet.load(folder)
        picked.append((model.backend, model.precision))
        failed = manifest["graphs"].get(f"{model.backend.replace('litert', 'tflite')}-{model.precision}", {})
        assert failed.get("within_bounds", True)
        failed["within_bounds"] = False
        (folder / "manifest.json").write_text(json.dumps(manifest))
    assert [*picked[:2], picked[-1]] == [("litert", "int8"), ("litert", "float32"), ("numpy", "float32")]
    with pytest.raises(ModelError, match="loses more than the bounds allow"):
        concealnet.load(folder, "litert")
    assert concealnet.load(folder, precision="16x8").precision == "16x8"


def test_the_bounds():
    assert within_bounds({"audio_ccc": 0.002, "lost_ccc": 0.5, "pesq": -1})
    for name, loss in [("audio_ccc", 0.0021), ("pesq", 0.031), ("valence_ccc", 0.011), ("arousal_ccc", np.nan)]:
        assert not within_bounds({name: loss})


def test_a_loss_from_both_sides_alone_is_out_of_bounds():
    exact = concealnet.load(backend="numpy")
    run = {**exact.engine.run, "gap_frames": lambda *plan: [exact.engine.run["gap_frames"](*plan)[0] * 0.5]}
    damaged, speech = replace(exact, engine=replace(exact.engine, run=run)), SPEECH[:32000]
    losses = Fidelity.of(exact, speech, None).losses(Fidelity.of(damaged, speech, None))
    assert losses["pesq"] == losses["audio_ccc"] == 0
    assert not within_bounds(losses)


def test_the_benchmark_measures_each_export(exported, rated_corpus, tmp_path, capsys):
    command = ["bench", "quantization", "--data", str(rated_corpus), "--emotion-data", str(rated_corpus)]
    command += ["--minutes", "0.08", "--model", str(exported("lstm"))]
    assert main([*command, "--json", "-o", str(tmp_path / "plot.png")]) == 0
    (model,) = json.loads(capsys.readouterr().out)["models"].values()
    rows = {(row["backend"], row["precision"]): row for row in model["variants"] if row["backend"] != "native"}
    assert list(rows) == [("numpy", "float32"), *variants.VARIANTS]
    scores = ["audio_ccc", "lost_ccc", "pesq", "two_sided_pesq", "arousal_ccc", "valence_ccc"]
    assert list(rows["litert", "int8"]["losses"]) == scores
    assert (
        abs(rows["onnx", "float32"]["losses"]["lost_ccc"])
        < 1e-5
        < abs(rows["litert", "full-int8"]["losses"]["lost_ccc"])
    )
    (picked,) = (row for row in model["variants"] if row["picked_by_auto"])
    assert picked["backend"] == concealnet.load(exported("lstm")).backend
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_benchmark_needs_ratings_for_an_emotion_model(rated_corpus, capsys):
    assert main(["bench", "quantization", "--data", str(rated_corpus), "--model", "emotion"]) == 1
    assert "--emotion-data" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("precision", "npu"), [("16x8", "u55-128"), pytest.param("full-int8", "u65-256", marks=pytest.mark.slow)]
)
def test_ethos_u_firmware_does_what_the_stream_does(exported, name, precision, npu, tmp_path, capsys):
    command = ["board", "ethos-u", str(exported(name)), "--npu", npu, "--precision", precision]
    assert main([*command, "--json", "-o", str(tmp_path)]) == 0
    report = json.loads(capsys.readouterr().out)
    for entry in report["live_entries"]:
        estimate = report["estimates"][npu][entry]
        assert bool(estimate["cpu_operators"]) == (name != "lstm")
        assert estimate["npu_ms"] < report["budget_ms"]
    assert ("FAST_MEMORY_BYTES 0" in (tmp_path / npu / "concealnet_npu.h").read_text()) == (npu == "u55-128")

    folder = open_folder(exported(name))
    firmware = Firmware(tmp_path, npu, folder, precision)
    model = concealnet.load(exported(name), "litert", precision)
    if name == "emotion":
        expected = [(reading.arousal, reading.valence) for reading in model.track(SPEECH)]
        np.testing.assert_allclose(firmware.track(SPEECH), expected, atol=1e-4)
        return
    for part, stream in golden_streams(golden_of(folder)).items():
        if stream.sample_rate <= 16000:
            assert stream.agreement_db(stream.play(firmware)) >= stream_needed_db(stream, precision), part
