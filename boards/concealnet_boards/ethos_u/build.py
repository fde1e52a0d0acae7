"""From a model to a report and a folder for firmware."""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import product
from pathlib import Path

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.emotion.cells.layers import STEP_SAMPLES
from concealnet.errors import InputError, ModelError
from concealnet.nn.backends import graph_name, graphs_in, precisions_in
from concealnet.nn.cell import FRAME_SAMPLES
from concealnet.nn.folder import ModelFolder, open_folder
from concealnet_data.progress import tqdm
from concealnet_export.c.library import called_entries

from ..folders import board_folder
from ..tools import BoardError
from .firmware import write_firmware
from .report import Report
from .vela import Compiled, check_installed, compile_graph

_STEP_SAMPLES = {"concealer": FRAME_SAMPLES, "emotion": STEP_SAMPLES}
_MARKER = "include/concealnet_graphs.h"


def build(
    name: str, npus: Sequence[str], precision: str, data: Path | None, output: Path | None, force: bool = False
) -> Report:
    """A model that has no graphs of `precision` is exported first, and calibrated on `data`."""
    check_installed()
    model = open_folder(name)
    if model.manifest["kind"] not in _STEP_SAMPLES:
        raise ModelError(f"{name} is of kind {model.manifest['kind']}; only concealers and emotion models compile")
    exported = precision in precisions_in(model, "litert")
    if exported and data:
        raise InputError(f"{name} is calibrated already; leave out --data, or export it again with that")
    with board_folder(output, _MARKER, [name], force) if output else nullcontext() as folder:
        model = model if exported else _exported(name, precision, data)
        compiled = _compiled(model, precision, npus)
        live = called_entries(model)
        if folder:
            write_firmware(folder, name, model, {npu: {e: compiled[npu][e] for e in live} for npu in compiled})
    described = model.manifest["graphs"][graph_name("litert", precision)]
    return Report(
        name,
        precision,
        described["within_bounds"],
        _STEP_SAMPLES[model.manifest["kind"]] * 1000 / MODEL_RATE,
        live,
        {entry: part["float_multiplications"] for entry, part in described["parts"].items()},
        {npu: {entry: one.estimate for entry, one in entries.items()} for npu, entries in compiled.items()},
    )


def _exported(name: str, precision: str, data: Path | None) -> ModelFolder:
    from concealnet_export.exporter import exported_folder  # Loads TensorFlow.

    return exported_folder(name, [precision], data)


def _compiled(model: ModelFolder, precision: str, npus: Sequence[str]) -> dict[str, dict[str, Compiled]]:
    graphs, compiled = graphs_in(model, "litert", precision), {npu: dict[str, Compiled]() for npu in npus}
    for npu, entry in tqdm(list(product(compiled, graphs)), "Compiling", unit="graph", leave=False, disable=None):
        compiled[npu][entry] = compile_graph(graphs[entry], npu)
    for npu, entries in compiled.items():
        if not any(one.estimate.npu_operators for one in entries.values()):  # Vela counts that as success.
            raise BoardError(f"no operator of the {precision} graphs lands on {npu}; try another precision")
    return compiled
