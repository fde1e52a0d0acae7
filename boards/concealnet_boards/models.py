"""Copies a checked model into a bundle or a kit."""

from collections.abc import Iterable
from pathlib import Path

from concealnet.nn.folder import MANIFEST_FILE, ModelFolder


def copy_model(model: ModelFolder, folder: Path, names: Iterable[str] | None = None) -> None:
    """The manifest and `names`, by default every file that it lists. Nothing else in the folder travels."""
    folder.mkdir(parents=True)
    (folder / MANIFEST_FILE).write_bytes((model.location / MANIFEST_FILE).read_bytes())
    for name in model.files if names is None else names:
        (folder / name).write_bytes(model.files[name])
