"""TFLite graphs on ai-edge-litert, or on tflite-runtime where that is what is installed."""

import ctypes
import importlib
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import InputError, MissingExtraError
from ..cell import Entry
from ..ops import Array
from .accelerator import Accelerator, Placement

Tensor = Mapping[str, Any]  # as the interpreter describes one


def interpreter_module() -> Any:
    # tflite-runtime imports under numpy 2, but then cannot make an interpreter.
    packages = ["ai_edge_litert", "tflite_runtime"] if np.__version__.startswith("1.") else ["ai_edge_litert"]
    for package in packages:
        try:
            return importlib.import_module(package + ".interpreter")
        except ImportError:
            continue
    raise MissingExtraError("the litert backend", "litert")


def open_interpreter(
    graph: bytes, entry: Entry, delegate: Accelerator | None = None
) -> tuple[Any, list[Tensor], list[Tensor]]:
    """A single-threaded interpreter, with the entry's inputs and outputs in order."""
    module = interpreter_module()
    interpreter = module.Interpreter(model_content=graph, num_threads=1, **_delegation(module, delegate))
    interpreter.allocate_tensors()
    # The signature gives the names. Calling through it would add several microseconds a frame.
    signature = interpreter.get_signature_runner()
    inputs, outputs = signature.get_input_details(), signature.get_output_details()
    return interpreter, [inputs[name] for name in entry.inputs], [outputs[name] for name in entry.outputs]


def _delegation(module: Any, delegate: Accelerator | None) -> dict[str, Any]:
    if not delegate:
        return {}
    try:
        library = ctypes.CDLL(delegate.name)  # LiteRT's own loader fails with a second, misleading traceback.
        library["tflite_plugin_create_delegate"], library["tflite_plugin_destroy_delegate"]
        loaded = module.load_delegate(delegate.name, dict(delegate.options))
    except (OSError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the delegate {delegate.name}: {' '.join(str(error).split())}") from None
    # The default delegate's share could not be told from this one's.
    resolver = module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return {"experimental_delegates": [loaded], "experimental_op_resolver_type": resolver}


def _placement(interpreter: Any, delegate: Accelerator) -> Placement:
    """A delegate's nodes are listed after those that they replace, so a tensor's last producer is the real one."""
    nodes = interpreter._get_ops_details()  # Nothing public tells what a delegate took.
    producers = {tensor: node for node in nodes for tensor in node["outputs"]}
    wanted, running = [output["index"] for output in interpreter.get_output_details()], set()
    while wanted:
        node = producers.get(wanted.pop())
        if node and node["index"] not in running:
            running.add(node["index"])
            wanted += list(node["inputs"])
    on_cpu = [node["index"] in running for node in nodes if node["op_name"] != "DELEGATE"]
    return Placement(delegate.name, on_cpu.count(False), on_cpu.count(True))


class _Runner(threading.local):
    """An interpreter is not thread-safe, so each thread gets its own."""

    def __init__(self, graph: bytes, entry: Entry, delegate: Accelerator | None) -> None:
        interpreter, self.inputs, self.outputs = open_interpreter(graph, entry, delegate)
        self.interpreter = interpreter
        inputs, outputs = ([tensor["index"] for tensor in side] for side in (self.inputs, self.outputs))
        self.parts = interpreter.set_tensor, inputs, interpreter.invoke, interpreter.get_tensor, outputs


def load_graph(
    graph: bytes, entry: Entry, delegate: Accelerator | None = None
) -> tuple[Callable[..., list[Array]], Placement | None]:
    runner = _Runner(graph, entry, delegate)

    def run(*tensors: Array) -> list[Array]:
        set_tensor, inputs, invoke, get_tensor, outputs = runner.parts
        for index, tensor in zip(inputs, tensors):  # noqa: B905 (a keyword costs as much as a tensor)
            set_tensor(index, tensor)
        invoke()
        return list(map(get_tensor, outputs))

    placement = _placement(runner.interpreter, delegate) if delegate else None
    if runner.inputs[0]["dtype"] == np.float32:
        return run, placement
    return _with_floats(run, runner.inputs, runner.outputs), placement


def _with_floats(
    run: Callable[..., list[Array]], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> Callable[..., list[Array]]:
    """For a graph of integers alone. State survives the round trip exactly, as it has one scale on both sides.

    Each side is converted as one array, because numpy's calls cost more than their arithmetic.
    """
    integers = np.iinfo(inputs[0]["dtype"])
    low, high = np.float32(integers.min), np.float32(integers.max)
    (in_scales, in_zeros, in_parts), (out_scales, out_zeros, out_parts) = _layout(inputs), _layout(outputs)

    def run_floats(*tensors: Array) -> list[Array]:
        steps = np.rint(np.concatenate(tensors, None) / in_scales) + in_zeros
        whole = np.fmin(np.fmax(steps, low), high).astype(integers.dtype)
        results = run(*[whole[part].reshape(shape) for part, shape in in_parts])
        floats = (np.concatenate(results, None) - out_zeros) * out_scales
        return [floats[part].reshape(shape) for part, shape in out_parts]

    return run_floats


def _layout(tensors: Sequence[Tensor]) -> tuple[Array, Array, list[tuple[slice, tuple[int, ...]]]]:
    """The scale and the zero point of each element of the tensors joined, and each tensor's place and shape."""
    sizes = [int(tensor["shape"].prod()) for tensor in tensors]
    scales, zeros = np.repeat(np.array([tensor["quantization"] for tensor in tensors], np.float32).T, sizes, 1)
    places = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]
    return scales, zeros, [(place, tuple(one["shape"].tolist())) for place, one in zip(places, tensors, strict=True)]
