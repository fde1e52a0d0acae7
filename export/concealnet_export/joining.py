"""Joins the paper's concealer and an emotion model into one graph."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from concealnet.emotion.cells.end_to_end import CONCEALER, EMOTION
from concealnet.emotion.cells.layers import prefixed
from concealnet.errors import ModelError
from concealnet.nn.folder import build_cell, open_folder
from concealnet.plc.settings import StreamSettings
from concealnet_data.outputs import check_apart
from concealnet_training.saving import new_manifest, write_weights

from .exporter import export


def export_end_to_end(
    emotion: str | os.PathLike[str],
    concealer: str | os.PathLike[str],
    output: Path,
    precisions: Sequence[str],
    force: bool = False,
    data: Path | None = None,
) -> Mapping[str, Any]:
    """Like `export`. Lossy audio and its mask go in; concealed audio and emotion come out."""
    first, second = open_folder(concealer), open_folder(emotion)
    if first.manifest["cell"] != "lstm":
        raise ModelError(f"{concealer} is not the paper's concealer, which this graph needs; use lstm")
    if second.manifest["kind"] != "emotion":
        raise ModelError(f"{emotion} is of kind {second.manifest['kind']}, but only an emotion model can be joined")
    for source in (first, second):
        check_apart([output], [Path(str(source.location))])
    config = {
        "concealer": first.manifest["config"],
        "level_update": StreamSettings(**first.manifest["stream"]).level_update,
        "emotion_cell": second.manifest["cell"],
        "emotion": second.manifest["config"],
    }
    weights = prefixed(CONCEALER, first.weights()) | prefixed(EMOTION, second.weights())
    used = {name: weights[name].astype(np.float16) for name in build_cell("end_to_end", config).weights}
    training = {"data": [*first.manifest["training"]["data"], *second.manifest["training"]["data"]]}
    with TemporaryDirectory() as joined:
        write_weights(Path(joined), new_manifest("end_to_end", config, {}, training), used)
        return export(joined, output, precisions, force, data)
