"""Writes the files of a model folder."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.nn.cell import FRAME_SAMPLES, Weights
from concealnet.nn.folder import CELL_KINDS, FORMAT_VERSION, MANIFEST_FILE, WEIGHTS_FILE
from concealnet.nn.ops import Array
from concealnet.plc.settings import StreamSettings

_LEAST_QUANTIZED = 1024


def new_manifest(
    cell: str, config: Mapping[str, Any], stream: Mapping[str, Any], training: Mapping[str, Any]
) -> dict[str, Any]:
    if CELL_KINDS[cell] == "concealer":  # Spelt out, so that a port need not know the defaults.
        stream = {field.name: field.default for field in fields(StreamSettings)} | dict(stream)
    return {
        "format_version": FORMAT_VERSION,
        "kind": CELL_KINDS[cell],
        "sample_rate": MODEL_RATE,
        "frame_samples": FRAME_SAMPLES,
        "cell": cell,
        "config": dict(config),
        "stream": dict(stream),
        "training": dict(training),
        "graphs": {},
    }


def as_stored(weights: Weights, as_int8: bool) -> Weights:
    """In half precision, which halves the file and is far finer than the int8 graphs."""
    return {name: (_on_int8_grid(values) if as_int8 else values).astype(np.float16) for name, values in weights.items()}


def _on_int8_grid(values: Array) -> Array:
    """Each column of a matrix gets 255 levels. C leaves small ones in float."""
    if values.ndim != 2 or values.size < _LEAST_QUANTIZED:
        return values
    step = np.abs(values).max(0).astype(np.float16).astype(np.float32) / 127
    return np.rint(values / np.where(step, step, 1)) * step


def packed(arrays: Mapping[str, Any]) -> bytes:
    """An .npz file's content."""
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def write_files(folder: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Writes `files`, and a manifest that holds their SHA-256."""
    for name, content in files.items():
        (folder / name).write_bytes(content)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())}
    (folder / MANIFEST_FILE).write_text(json.dumps({**manifest, "files": digests}, indent=1) + "\n", encoding="utf-8")


def write_weights(folder: Path, manifest: Mapping[str, Any], weights: Weights) -> None:
    """A model folder with weights alone, stored in the type that they have."""
    write_files(folder, manifest, {WEIGHTS_FILE: packed(weights)})
