"""Compiled graphs as C, with an example of the loop around them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from concealnet.nn.backends import graphs_in
from concealnet.nn.backends.litert import open_interpreter
from concealnet.nn.folder import ModelFolder
from concealnet.plc.settings import SILENT_LEVEL, StreamSettings

from .vela import Compiled

GRAPHS_FILE = "concealnet_graphs.h"
_C_TYPES = {"float32": "float", "int8": "int8_t", "int16": "int16_t"}
_ARRAY_COLUMNS = 32
_ODD_REGISTRATIONS = {"BATCH_MATMUL": "BatchMatMul", "CUMSUM": "CumSum"}


@dataclass(frozen=True)
class Field:
    """One tensor, as a member of a struct. `scale` is zero for floats."""

    c_type: str
    size: int
    scale: float
    zero_point: int
    limit: int  # the largest integer

    @classmethod
    def of(cls, tensor: Mapping[str, Any]) -> "Field":
        dtype, (scale, zero_point) = np.dtype(tensor["dtype"]), tensor["quantization"]
        limit = 2 ** (8 * dtype.itemsize - 1) - 1
        return cls(_C_TYPES[dtype.name], math.prod(tensor["shape"].tolist()), scale, zero_point, limit)


def write_firmware(
    folder: Path, model: ModelFolder, precision: str, compiled: Mapping[str, Mapping[str, Compiled]]
) -> None:
    """`compiled` holds the graphs that a live stream needs, by NPU and entry point."""
    graphs, fields = graphs_in(model, "litert", precision), {}
    for name in next(iter(compiled.values())):
        entry = model.cell.entries[name]
        _, inputs, outputs = open_interpreter(graphs[name], entry)
        fields[name] = {
            "inputs": dict(zip(entry.inputs, map(Field.of, inputs), strict=True)),
            "outputs": dict(zip(entry.outputs, map(Field.of, outputs), strict=True)),
        }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"c_bytes": _c_bytes, "registration": _registration}
    environment.globals |= {"fields": fields, "state": model.cell.entries["step"].state, "silent": SILENT_LEVEL}
    environment.globals["parts"] = environment.get_template("parts.c.jinja").module

    def write(template: str, path: Path, **context: Any) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_text(environment.get_template(template + ".jinja").render(context), encoding="utf-8")

    write(GRAPHS_FILE, folder / GRAPHS_FILE)
    example = "emotion.c" if model.manifest["kind"] == "emotion" else model.manifest["cell"] + ".c"
    write(example, folder / "example.c", stream=StreamSettings(**model.manifest["stream"]))
    for npu, entries in compiled.items():
        on_cpu = sorted({kind for one in entries.values() for kind in one.estimate.cpu_operators})
        write("concealnet_graphs.c", folder / npu / "concealnet_graphs.c", npu=npu, entries=entries)
        write("concealnet_tflm.cc", folder / npu / "concealnet_tflm.cc", entries=entries, on_cpu=on_cpu)
        for name, one in entries.items():
            (folder / npu / f"{name}.tflite").write_bytes(one.content)


def _c_bytes(content: bytes) -> str:
    rows = (content[start : start + _ARRAY_COLUMNS] for start in range(0, len(content), _ARRAY_COLUMNS))
    return "\n".join(",".join(map(str, row)) + "," for row in rows)


def _registration(kind: str) -> str:
    """The method of TFLite Micro's resolver that adds an operator."""
    return "Add" + _ODD_REGISTRATIONS.get(kind, kind.title().replace("_", ""))
