"""Runs Vela on one graph, and reads what it made."""

import csv
import math
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from concealnet.errors import MissingExtraError
from concealnet_export.flatbuffer import OPERATOR_NAMES

from ..tools import BoardError
from . import NPUS
from .memory import Memory

_NPU_OPERATOR = "CUSTOM"
_BITS = {schema.TensorType.INT8: 8, schema.TensorType.INT16: 16, schema.TensorType.FLOAT32: 32}


@dataclass(frozen=True)
class Estimate:
    """Vela's own figures, apart from `memory`. The time leaves out whatever stays on the CPU."""

    npu_operators: int
    cpu_operators: dict[str, int]
    npu_multiplications: int
    sram_kib: float
    external_kib: float  # flash, or DRAM
    clock_mhz: float
    npu_ms: float
    memory: Memory


@dataclass(frozen=True)
class Tensor:
    """An input or an output. Where it holds integers, value = (integer - zero_point) * scale."""

    name: str
    index: int
    count: int
    bits: int
    scale: float = 0.0
    zero_point: int = 0


@dataclass(frozen=True)
class Compiled:
    content: bytes
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    estimate: Estimate


def check_installed() -> None:
    if not find_spec("ethosu"):
        raise MissingExtraError("compiling for Ethos-U", "ethos-u")


def compile_graph(graph: bytes, npu: str) -> Compiled:
    system, memory = NPUS[npu]
    options = ["--config", "Arm/vela.ini", "--system-config", system, "--memory-mode", memory, "--output-dir", "."]
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "graph.tflite").write_bytes(graph)
        command = [sys.executable, "-m", "ethosu.vela", "graph.tflite", f"--accelerator-config=ethos-{npu}", *options]
        vela = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        counted = re.search(r"^NPU operators = (\d+)", vela.stdout, re.MULTILINE)
        if vela.returncode or not counted:
            raise BoardError(f"Vela failed for {npu}: {' '.join((vela.stdout + vela.stderr).split())[-300:]}")
        content = (folder / "graph_vela.tflite").read_bytes()
        (summary,) = csv.DictReader((folder / f"graph_summary_{system}.csv").read_text().splitlines())
    model = schema.ModelT.InitFromPackedBuf(content)
    compiled = model.subgraphs[0]
    kinds = Counter(OPERATOR_NAMES[model.operatorCodes[one.opcodeIndex].builtinCode] for one in compiled.operators)
    estimate = Estimate(
        int(counted[1]),
        {kind: count for kind, count in sorted(kinds.items()) if kind != _NPU_OPERATOR},
        int(summary["nn_macs"]),
        float(summary["sram_memory_used"]),
        float(summary["dram_memory_used"]) + float(summary["off_chip_flash_memory_used"]),
        float(summary["core_clock"]) / 1e6,
        float(summary["inference_time"]) * 1000,
        Memory.of(model, has_fast_memory=memory == "Dedicated_Sram"),
    )
    return Compiled(content, _by_name(compiled, compiled.inputs), _by_name(compiled, compiled.outputs), estimate)


def _by_name(graph: Any, ends: list[int]) -> dict[str, Tensor]:
    tensors = {}
    for index, one in enumerate(graph.tensors[end] for end in ends):
        name, bits = one.name.decode(), _BITS[one.type]
        steps = (float(one.quantization.scale[0]), int(one.quantization.zeroPoint[0])) if bits < 32 else ()
        tensors[name] = Tensor(name, index, math.prod(one.shape.tolist()), bits, *steps)
    return tensors
