"""Tells the files that ConcealNet wrote in a folder from the user's, so that `--force` replaces only the former."""

import hashlib
import json
from pathlib import Path
from typing import Any

from concealnet.nn.folder import CELL_KINDS, MANIFEST_FILE

RECEIPT_FILE = ".concealnet.json"


def files_in(folder: Path) -> set[str]:
    """Relative names. Links are left out, as ConcealNet writes none."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix() for path in paths}


def write_receipt(folder: Path) -> None:
    """Lists a freshly written folder's files. A model needs no receipt, as its manifest is one."""
    if (names := files_in(folder)) != _model_files(folder):
        digests = {name: _sha256(folder / name) for name in sorted(names)}
        (folder / RECEIPT_FILE).write_text(json.dumps(digests, indent=1) + "\n", encoding="utf-8")


def own_files(folder: Path) -> set[str]:
    """What ConcealNet wrote in `folder`. A file that was edited since its receipt is the user's."""
    if receipt := _read_json(folder / RECEIPT_FILE):
        unchanged = {name for name in files_in(folder) & receipt.keys() if _sha256(folder / name) == receipt[name]}
        return {RECEIPT_FILE, *unchanged}
    listed = _model_files(folder)
    return listed and listed & files_in(folder)


def _model_files(folder: Path) -> set[str]:
    manifest = _read_json(folder / MANIFEST_FILE)
    if "format_version" in manifest and str(manifest.get("cell")) in CELL_KINDS:
        return {MANIFEST_FILE, *manifest.get("files", ())}
    return set()


def _read_json(path: Path) -> dict[str, Any]:
    """Empty unless the file holds a JSON object."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
