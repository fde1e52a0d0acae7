"""Reads and checks a model folder. Nothing in a folder is ever run as code."""

import hashlib
import importlib
import io
import json
import math
import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ModelError
from .cell import Cell, Weights

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
WEIGHTS_FILE = "weights.npz"
GOLDEN_FILE = "golden.npz"
# Each cell's kind of model, and the package that holds the cell's module.
_CELLS = {
    "lstm": ("concealer", "plc"),
    "pitch": ("concealer", "plc"),
    "gated_voice": ("emotion", "emotion"),
    "voice": ("emotion", "emotion"),
    "waveform": ("emotion", "emotion"),
    "profile": ("profile", "emotion"),
    "end_to_end": ("end-to-end", "emotion"),
}
CELL_KINDS = {cell: kind for cell, (kind, _) in _CELLS.items()}
_MANIFEST_FIELDS = {"kind": str, "cell": str, "config": dict, "stream": dict, "graphs": dict, "files": dict}
_MAX_MANIFEST_BYTES = 1 << 24
_MAX_FOLDER_BYTES = 1 << 30
_MAX_WEIGHTS = 1 << 28
_NPY_HEADER_BYTES = 1 << 12
SHIPPED = resources.files("concealnet") / "models"


@dataclass(frozen=True)
class ModelFolder:
    location: Traversable
    manifest: Mapping[str, Any]
    cell: Cell
    files: Mapping[str, bytes]

    def weights(self) -> Weights:
        """The cell's weights as read-only float32, whatever they are stored as."""
        try:
            with np.load(io.BytesIO(self.files[WEIGHTS_FILE]), allow_pickle=False) as archive:
                for name, shape in self.cell.weights.items():
                    if (size := archive.zip.getinfo(f"{name}.npy").file_size) > 8 * math.prod(
                        shape
                    ) + _NPY_HEADER_BYTES:
                        raise ValueError(f"{name} unpacks to {size} bytes, too many for shape {shape}")
                weights = {name: archive[name].astype(np.float32) for name in self.cell.weights}
        except (KeyError, ValueError, TypeError, EOFError, MemoryError, zipfile.BadZipFile) as error:
            raise ModelError(f"{self.location}: {WEIGHTS_FILE} does not hold this model's weights: {error}") from None
        for name, values in weights.items():
            if values.shape != self.cell.weights[name]:
                raise ModelError(f"{self.location}: {name} has shape {values.shape}, not {self.cell.weights[name]}")
            if not np.isfinite(values).all():
                raise ModelError(f"{self.location}: {name} in {WEIGHTS_FILE} holds NaN or infinity")
            values.flags.writeable = False
        return weights


def shipped_names() -> list[str]:
    return sorted(folder.name for folder in SHIPPED.iterdir() if (folder / MANIFEST_FILE).is_file())


def build_cell(name: str, config: Mapping[str, Any]) -> Cell:
    if name not in CELL_KINDS:
        raise ModelError(f"unknown cell {name!r}; this release has {', '.join(CELL_KINDS)}")
    try:
        cell: Cell = importlib.import_module(f"...{_CELLS[name][1]}.cells.{name}", __name__).build(**config)
        if (count := sum(map(math.prod, cell.weights.values()))) > _MAX_WEIGHTS:
            raise ValueError(f"they give {count} weights, but a model has {_MAX_WEIGHTS} at most")
    except (TypeError, ValueError, IndexError) as error:
        raise ModelError(f"the settings of cell {name!r} are wrong: {error}") from None
    return cell


def open_folder(model: str | os.PathLike[str]) -> ModelFolder:
    """Opens a shipped name or a folder's path, and checks every file against the manifest."""
    location = _locate(model)
    try:
        manifest = _read_manifest(location)
        cell = build_cell(manifest["cell"], manifest["config"])
        if manifest["kind"] != CELL_KINDS[manifest["cell"]]:
            raise ModelError(f"kind {manifest['kind']!r} does not fit cell {manifest['cell']!r}")
        files: dict[str, bytes] = {}
        for name, digest in manifest["files"].items():
            files[name] = _read_file(location, name, digest, _MAX_FOLDER_BYTES - sum(map(len, files.values())))
        _check_listing(manifest, cell)
    except ModelError as error:
        raise ModelError(f"{location}: {error}") from None
    return ModelFolder(location, manifest, cell, files)


def _locate(model: str | os.PathLike[str]) -> Traversable:
    if isinstance(model, str) and model in shipped_names():
        return SHIPPED / model
    if not Path(model).is_dir():
        raise ModelError(f"{model} is neither a model folder nor a shipped model ({', '.join(shipped_names())})")
    return Path(model)


def _read_manifest(location: Traversable) -> dict[str, Any]:
    if not (location / MANIFEST_FILE).is_file():
        raise ModelError(f"{MANIFEST_FILE} is missing, so this is not a model folder")
    content = _read_within(location / MANIFEST_FILE, _MAX_MANIFEST_BYTES)
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{MANIFEST_FILE} is damaged: {error}") from None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format_version"), int):
        raise ModelError(f"{MANIFEST_FILE} has no format_version")
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelError(
            f"format version {manifest['format_version']} is newer than this release reads ({FORMAT_VERSION}); "
            "upgrade concealnet"
        )
    for field, expected in _MANIFEST_FIELDS.items():
        if not isinstance(manifest.get(field), expected):
            raise ModelError(f"{MANIFEST_FILE} has no valid {field!r}")
    return manifest


def _read_within(path: Traversable, room: int) -> bytes:
    with path.open("rb") as file:
        if (size := file.seek(0, os.SEEK_END)) > room:
            raise ModelError(f"{path.name} is too large: {size} bytes, where a model has room for {room}")
    return path.read_bytes()


def _read_file(location: Traversable, name: str, digest: str, room: int) -> bytes:
    if any(separator in name for separator in "/\\:"):
        raise ModelError(f"{MANIFEST_FILE} names {name!r}, which lies outside the folder")
    if not (location / name).is_file():
        raise ModelError(f"{name} is missing")
    content = _read_within(location / name, room)
    if hashlib.sha256(content).hexdigest() != digest:
        raise ModelError(f"{name} is damaged: its SHA-256 differs from the manifest's")
    return content


def _check_listing(manifest: Mapping[str, Any], cell: Cell) -> None:
    try:
        graph_files = {graph["files"][entry] for graph in manifest["graphs"].values() for entry in cell.entries}
    except (KeyError, TypeError) as error:
        raise ModelError(f"{MANIFEST_FILE} describes a graph incompletely: {error}") from None
    if unlisted := {WEIGHTS_FILE, *graph_files} - manifest["files"].keys():
        raise ModelError(f"{MANIFEST_FILE} has no SHA-256 for {', '.join(sorted(map(str, unlisted)))}")
