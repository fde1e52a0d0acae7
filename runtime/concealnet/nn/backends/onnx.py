"""ONNX graphs on onnxruntime."""

import os
from collections.abc import Callable
from typing import Any

from ...errors import InputError, MissingExtraError
from ..cell import Entry
from ..ops import Array
from .accelerator import Accelerator, Placement

_SUFFIX = "ExecutionProvider"


def import_onnxruntime() -> Any:
    """Imports onnxruntime with its telemetry off, which only works before its first import."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        raise MissingExtraError("the onnx backend", "onnx") from None
    return onnxruntime


def load_graph(
    graph: bytes, entry: Entry, provider: Accelerator | None = None
) -> tuple[Callable[..., list[Array]], Placement | None]:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    if provider:
        session, placement = _accelerated_session(onnxruntime, graph, options, provider)
    else:
        session, placement = onnxruntime.InferenceSession(graph, options, providers=["CPU" + _SUFFIX]), None
    inputs, outputs = list(entry.inputs), list(entry.outputs)
    if missing := {*inputs, *outputs} - {tensor.name for tensor in (*session.get_inputs(), *session.get_outputs())}:
        raise ValueError(f"it has no tensor {', '.join(sorted(missing))}")

    def run(*tensors: Array) -> list[Array]:
        results: list[Array] = session.run(outputs, dict(zip(inputs, tensors, strict=False)))
        return results

    return run, placement


def _accelerated_session(onnxruntime: Any, graph: bytes, options: Any, provider: Accelerator) -> tuple[Any, Placement]:
    if not hasattr(onnxruntime.InferenceSession, "get_provider_graph_assignment_info"):
        raise InputError(f"onnxruntime {onnxruntime.__version__} cannot tell what a provider runs; upgrade it")
    name = provider.name.removesuffix(_SUFFIX) + _SUFFIX
    if name not in (known := onnxruntime.get_available_providers()):
        raise InputError(f"onnxruntime has no provider {provider.name} here, only {', '.join(known)}")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    session = onnxruntime.InferenceSession(graph, options, [(name, dict(provider.options))], enable_fallback=0)
    taken = [part.ep_name == name for part in session.get_provider_graph_assignment_info() for _ in part.get_nodes()]
    return session, Placement(name, taken.count(True), taken.count(False))
