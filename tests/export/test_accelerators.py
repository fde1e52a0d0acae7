"""Delegates and providers. The slow tests install real ones, and older runtimes, in environments of their own."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import concealnet
from concealnet.errors import InputError, ModelError
from concealnet.nn.backends.accelerator import Accelerator
from concealnet.nn.backends.litert import open_interpreter
from concealnet.nn.folder import GOLDEN_FILE, open_folder, shipped_names
from concealnet_benchmarks.latency.measure import measure_latency
from concealnet_benchmarks.latency.table import format_latency
from concealnet_boards.ethos_u.vela import compile_graph
from concealnet_export.c.library import called_entries
from environments import PI_PYTHON, bare_python

linux_wheels = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which(PI_PYTHON),
    reason="these runtimes have wheels for Python 3.11 on x86-64 Linux",
)

GOLDEN_CALLS = """
import io, json, sys
import numpy as np
import concealnet
from concealnet.nn.folder import GOLDEN_FILE, open_folder

name, options = sys.argv[1], json.loads(sys.argv[2])
model, golden = concealnet.load(name, **options), np.load(io.BytesIO(open_folder(name).files[GOLDEN_FILE]))
errors = []
for entry, spec in model.engine.cell.entries.items():
    outputs = model.engine.run[entry](*(golden[f"{entry}/in/{tensor}"] for tensor in spec.inputs))
    for tensor, output in zip(spec.outputs[:2], outputs):
        expected = golden[f"{entry}/out/{tensor}"]
        # A correction is small, and is added to errors of the size that came in.
        scale = golden["gap_join/in/errors"] if entry == "gap_join" else expected
        errors.append(float(np.linalg.norm(output - expected) / np.linalg.norm(scale)))
print(json.dumps({"backend": model.backend, "placement": dict(model.placement), "error": max(errors)}))
"""
# tflite-runtime exports XNNPACK's functions, so this makes an external delegate of it.
DELEGATE = """
void *TfLiteXNNPackDelegateCreate(const void *);
void TfLiteXNNPackDelegateDelete(void *);
void *tflite_plugin_create_delegate(void) { return TfLiteXNNPackDelegateCreate(0); }
void tflite_plugin_destroy_delegate(void *delegate) { TfLiteXNNPackDelegateDelete(delegate); }
"""
ON_MICRO = """
import sys
import numpy as np
from tflite_micro.python.tflite_micro import runtime

interpreter, tensors = runtime.Interpreter.from_file(sys.argv[1], arena_size=1 << 22), np.load(sys.argv[2])
for index in range(len(tensors) - 1):
    interpreter.set_input(tensors[f"arr_{index}"], index)
interpreter.invoke()
expected = tensors["expected"].astype(float)
print(np.linalg.norm(interpreter.get_output(int(sys.argv[3])) - expected) / np.linalg.norm(expected))
"""
ARENA_ON_MICRO = """
import sys
from tflite_micro.python.tflite_micro import runtime

runtime.Interpreter.from_file(sys.argv[1], arena_size=1 << 22).print_allocations()
"""


def environment(folder, *packages):
    pip = [sys.executable, "-m", "pip", "--python", bare_python(folder, PI_PYTHON)]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *packages], check=True)
    return folder


def run_in(folder, script, *arguments):
    variables = os.environ | {"PYTHONPATH": str(Path(concealnet.__file__).parents[1])}
    command = [folder / "bin/python", "-c", script, *map(str, arguments)]
    return json.loads(subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout)


def golden_calls(folder, model, **options):
    return run_in(folder, GOLDEN_CALLS, model, json.dumps(options))


@pytest.fixture(scope="module")
def old_runtime(tmp_path_factory):
    return environment(tmp_path_factory.mktemp("old"), "tflite-runtime==2.14.0", "numpy<2")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"provider": "Imaginary"}, InputError, "no provider Imaginary here"),
        ({"provider": "Azure"}, ModelError, "takes no operator"),
        ({"provider": "CPU", "backend": "numpy"}, InputError, "needs the onnx backend"),
        ({"delegate": "/no/such/library.so"}, InputError, "cannot load the delegate"),
        ({"delegate": "a.so", "provider": "CPU"}, InputError, "not both"),
        ({"options": {"a": "b"}}, InputError, "need a delegate or a provider"),
        ({"precision": "int4"}, InputError, "unknown precision"),
    ],
)
def test_loading_fails_rather_than_falls_back(options, error, message):
    with pytest.raises(error, match=message):
        concealnet.load("lstm", **options)


def test_latency_reports_what_ran():
    assert concealnet.load("lstm").placement == {}
    latency = measure_latency("lstm", seconds=1, accelerator=Accelerator("onnx", "CPU"))
    assert [variant.backend for variant in latency.variants] == ["onnx"]
    assert "operators on CPUExecutionProvider" in format_latency(latency)


@pytest.mark.slow
@linux_wheels
@pytest.mark.parametrize("name", shipped_names())
def test_shipped_graphs_run_on_tflite_runtime(old_runtime, name):
    result = golden_calls(old_runtime, name, backend="litert")
    assert result["backend"] == "litert"
    assert result["error"] < 0.2


@pytest.mark.slow
@linux_wheels
@pytest.mark.parametrize("name", shipped_names())
@pytest.mark.parametrize("precision", ["float32", "float16", "full-int8", "16x8"])
def test_the_other_precisions_run_there_too(old_runtime, exported, name, precision):
    assert golden_calls(old_runtime, exported(name), precision=precision)["error"] < 0.3


@pytest.mark.slow
@linux_wheels
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_real_delegate(old_runtime, exported, tmp_path):
    (runtime,) = old_runtime.glob("lib/*/site-packages/tflite_runtime/_pywrap_tensorflow_interpreter_wrapper.so")
    command = ["cc", "-shared", "-fPIC", "-o", tmp_path / "delegate.so", "-x", "c", "-", "-x", "none", runtime]
    subprocess.run(command, input=DELEGATE.encode(), check=True)
    result = golden_calls(old_runtime, exported("default"), precision="float32", delegate=str(tmp_path / "delegate.so"))
    _, accelerated, on_cpu = result["placement"]["step"]
    assert accelerated > 10
    assert on_cpu >= 3  # XNNPACK cannot gather.
    assert result["error"] < 1e-3


@pytest.mark.slow
@linux_wheels
def test_openvino(tmp_path):
    folder = environment(tmp_path, "onnxruntime-openvino>=1.24")
    for name in shipped_names():
        result = golden_calls(folder, name, provider="OpenVINO", options={"device_type": "CPU"})
        provider, accelerated, on_cpu = result["placement"]["step"]
        assert provider == "OpenVINOExecutionProvider"
        assert accelerated > on_cpu
        assert result["error"] < 0.2


@pytest.fixture(scope="module")
def micro(tmp_path_factory):
    return environment(tmp_path_factory.mktemp("micro"), "--pre", "tflite-micro")


def without_npu_operators(content):
    """Their results become inputs, so that the interpreter lays the same tensors out with no driver."""
    model = schema.ModelT.InitFromPackedBuf(content)
    (graph,) = model.subgraphs
    on_npu = [one for one in graph.operators if model.operatorCodes[one.opcodeIndex].customCode]
    graph.operators = [one for one in graph.operators if one not in on_npu]
    graph.inputs = list({*graph.inputs, *(tensor for one in on_npu for tensor in (*one.inputs[2:4], *one.outputs))})
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


@pytest.mark.slow
@linux_wheels
@pytest.mark.parametrize("name", shipped_names())
def test_the_ethos_u_arena_is_enough_and_not_much_more(micro, exported, name, tmp_path):
    for entry in called_entries(open_folder(exported(name))):
        compiled = compile_graph((exported(name) / f"{entry}.16x8.tflite").read_bytes(), "u65-256")
        (tmp_path / "graph.tflite").write_bytes(without_npu_operators(compiled.content))
        command = [micro / "bin/python", "-c", ARENA_ON_MICRO, tmp_path / "graph.tflite"]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        used = int(re.search(r"Arena allocation total (\d+)", printed)[1])
        assert used <= compiled.estimate.memory.arena_bytes < 1.25 * used, entry


@pytest.mark.slow
@linux_wheels
def test_integer_graphs_run_on_tflite_micro(micro, exported, tmp_path):
    for name in shipped_names():
        folder = open_folder(exported(name))
        golden = np.load(exported(name) / GOLDEN_FILE)
        for entry in called_entries(folder):
            path, spec = exported(name) / f"{entry}.16x8.tflite", folder.cell.entries[entry]
            interpreter, _, _ = open_interpreter(path.read_bytes(), spec)
            inputs = []
            for tensor in interpreter.get_input_details():
                values = golden[f"{entry}/in/{tensor['name']}"] / (tensor["quantization"][0] or 1)
                inputs.append(values.astype(tensor["dtype"]))
                interpreter.set_tensor(tensor["index"], inputs[-1])
            interpreter.invoke()
            outputs = interpreter.get_output_details()
            place = [tensor["name"] for tensor in outputs].index(spec.outputs[0 if name != "lstm" else 1])
            np.savez(tmp_path / "call.npz", *inputs, expected=interpreter.get_tensor(outputs[place]["index"]))
            assert run_in(micro, ON_MICRO, path, tmp_path / "call.npz", place) < 0.01
