"""Delegates and providers. The slow tests install real ones, and older runtimes, in environments of their own."""

import json
import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

import concealnet
from concealnet.errors import InputError, ModelError
from concealnet.nn.backends.accelerator import Accelerator
from concealnet.nn.backends.litert import open_interpreter
from concealnet.nn.folder import GOLDEN_FILE, open_folder, shipped_names
from concealnet_benchmarks.latency.measure import measure_latency
from concealnet_benchmarks.latency.table import format_latency

linux_wheels = pytest.mark.skipif(
    (sys.platform, platform.machine(), sys.version_info[:2]) != ("linux", "x86_64", (3, 11)),
    reason="these runtimes have wheels for Python 3.11 on x86-64 Linux",
)

GOLDEN_CALLS = """
import io, json, sys
import numpy as np
import concealnet
from concealnet.folder import GOLDEN_FILE, open_folder

name, options = sys.argv[1], json.loads(sys.argv[2])
model, golden = concealnet.load(name, **options), np.load(io.BytesIO(open_folder(name).files[GOLDEN_FILE]))
errors = []
for entry, spec in model.engine.cell.entries.items():
    outputs = model.engine.run[entry](*(golden[f"{entry}/in/{tensor}"] for tensor in spec.inputs))
    for tensor, output in zip(spec.outputs[:2], outputs):
        expected = golden[f"{entry}/out/{tensor}"]
        errors.append(float(np.linalg.norm(output - expected) / np.linalg.norm(expected)))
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

interpreter, tensors = runtime.Interpreter.from_file(sys.argv[1], arena_size=320 * 1024), np.load(sys.argv[2])
for index in range(len(tensors) - 1):
    interpreter.set_input(tensors[f"arr_{index}"], index)
interpreter.invoke()
expected = tensors["expected"].astype(float)
print(np.linalg.norm(interpreter.get_output(int(sys.argv[3])) - expected) / np.linalg.norm(expected))
"""


def environment(folder, *packages):
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-compile", *packages], check=True)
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
    result = golden_calls(old_runtime, name)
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


@pytest.mark.slow
@linux_wheels
def test_integer_graphs_run_on_tflite_micro(exported, tmp_path):
    micro = environment(tmp_path / "micro", "--pre", "tflite-micro")
    for name in shipped_names():
        folder = open_folder(exported(name))
        golden = np.load(exported(name) / GOLDEN_FILE)
        for entry in {"onset", "step"} & folder.cell.entries.keys():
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
