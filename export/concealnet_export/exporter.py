"""Writes a complete model folder, in which every graph has been seen to agree with the trained model."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from concealnet.nn.backends import GRAPH_FORMATS, PRECISIONS, graph_name
from concealnet.nn.cell import NEXT, Cell
from concealnet.nn.folder import GOLDEN_FILE, MANIFEST_FILE, WEIGHTS_FILE, ModelFolder, open_folder
from concealnet_data.outputs import check_apart, check_folder_free, new_folder
from concealnet_data.progress import tqdm
from concealnet_training.saving import packed, write_files

from .calibration_speech import calibration_speech
from .variants import VARIANTS, Converter
from .verification import Verifier


def export(
    model: str | os.PathLike[str],
    output: Path,
    precisions: Sequence[str] = PRECISIONS,
    force: bool = False,
    data: Path | None = None,
) -> Mapping[str, Any]:
    """Leaves `model` unchanged. `data` is speech to calibrate on. Returns the manifest's description of each graph."""
    source = open_folder(model)
    check_apart([output], [Path(str(source.location)), data])
    check_folder_free(output, MANIFEST_FILE, force)
    verifier = Verifier(source, calibration_speech(data))
    converter = Converter(source, verifier)

    files = {WEIGHTS_FILE: source.files[WEIGHTS_FILE], GOLDEN_FILE: packed(verifier.golden_vectors())}
    described = {}
    wanted = [(backend, precision) for backend, precision in VARIANTS if precision in precisions]
    for backend, precision in tqdm(wanted, "Exporting", unit="variant", leave=False, disable=None):
        graphs, description = converter.variant(backend, precision)
        names = {entry: f"{entry}.{precision}.{GRAPH_FORMATS[backend]}" for entry in graphs}
        files |= {names[entry]: graph for entry, graph in graphs.items()}
        verdict = verifier.verify(backend, precision, graphs)
        described[graph_name(backend, precision)] = {"files": names, **description, **verdict}
    with new_folder(output, MANIFEST_FILE, force) as folder:
        write_files(folder, {**source.manifest, "entries": describe_entries(source.cell), "graphs": described}, files)
    return described


def exported_folder(model: str, precisions: Sequence[str], data: Path | None) -> ModelFolder:
    """An export that is held in memory alone."""
    with TemporaryDirectory() as folder:
        export(model, Path(folder) / "model", precisions, data=data)
        return open_folder(Path(folder) / "model")


def describe_entries(cell: Cell) -> dict[str, Any]:
    """What a port needs in order to bind each graph's tensors."""
    return {
        name: {
            "inputs": {tensor: [1, *shape] for tensor, shape in entry.inputs.items()},
            "outputs": list(entry.outputs),
            "state": {tensor: NEXT + tensor for tensor in entry.state},
            "initial_state": "from onset" if entry.state and "onset" in cell.entries else "zeros",
        }
        for name, entry in cell.entries.items()
    }
