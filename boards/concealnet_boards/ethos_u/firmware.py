"""The C library, with its graphs handed to each NPU."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.nn.cell import Entry
from concealnet.nn.folder import ModelFolder
from concealnet_export.c.library import library_files, write_files

from .memory import Memory
from .vela import Compiled

_RATES = (8000, MODEL_RATE)  # Higher ones would cost flash for their tables.
_TEMPLATES = ("concealnet_npu.h", "concealnet_npu.c", "concealnet_tflm.cc")
_ARRAY_COLUMNS = 32
_ODD_REGISTRATIONS = {"BATCH_MATMUL": "BatchMatMul", "CUMSUM": "CumSum"}


def write_firmware(folder: Path, name: str, model: ModelFolder, compiled: Mapping[str, Mapping[str, Compiled]]) -> None:
    """`compiled` holds the graphs that the library calls, by NPU and entry point."""
    is_concealer = model.manifest["kind"] == "concealer"
    concealer, emotion = (name, None) if is_concealer else (None, name)
    write_files(folder, library_files(concealer, emotion, _RATES, external_graphs=True))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"c_bytes": _c_bytes, "registration": _registration}
    for npu, graphs in compiled.items():
        memory = Memory.shared_by([graph.estimate.memory for graph in graphs.values()])
        context = {
            "npu": npu,
            "prefix": "concealnet_graph_" if is_concealer else "concealnet_emotion_graph_",
            "graphs": {entry: _in_order(graph, model.cell.entries[entry]) for entry, graph in graphs.items()},
            "on_cpu": sorted({kind for graph in graphs.values() for kind in graph.estimate.cpu_operators}),
            "arena_bytes": memory.arena_bytes,
            "fast_memory_bytes": memory.fast_bytes,
        }
        write_files(folder / npu, {one: environment.get_template(f"{one}.jinja").render(context) for one in _TEMPLATES})
        write_files(folder / npu, {f"{entry}.tflite": graph.content for entry, graph in graphs.items()})


def _in_order(graph: Compiled, entry: Entry) -> dict[str, object]:
    """The library passes tensors in the entry point's order, which the compiled graph does not keep."""
    inputs, outputs = [graph.inputs[name] for name in entry.inputs], [graph.outputs[name] for name in entry.outputs]
    return {"content": graph.content, "inputs": inputs, "outputs": outputs}


def _c_bytes(content: bytes) -> str:
    rows = (content[start : start + _ARRAY_COLUMNS] for start in range(0, len(content), _ARRAY_COLUMNS))
    return "\n".join(",".join(map(str, row)) + "," for row in rows)


def _registration(kind: str) -> str:
    """The method of TFLite Micro's resolver that adds an operator."""
    return "Add" + _ODD_REGISTRATIONS.get(kind, kind.title().replace("_", ""))
