"""Tells the files that ConcealNet wrote in a folder from the user's, so that `--force` replaces only the former."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from concealnet.nn.folder import CELL_KINDS, MANIFEST_FILE

RECEIPT_FILE = ".concealnet.json"

# Release 0.1.0 left no receipts. Its board folders are known by the names that it generated, and the Android kit's
# sources, which users edit, by the start of their SHA-256.
_OLD_FIRMWARE = re.compile(
    r"concealnet_graphs\.h|example\.c|[^/]+/(concealnet_(graphs\.c|tflm\.cc)|(onset|step)\.tflite)"
)
_OLD_BUNDLE = ("bundle.json", "install.py", "concealnet-listen.service")
_OLD_KIT_ASSETS = "concealnet/src/main/assets/concealnet"
_OLD_KIT_WHEEL = "python-sample/wheels/concealnet-0.1.0-py3-none-any.whl"
_OLD_KIT_SOURCES = (
    "0115a9ab 071aedcf 0df71f54 0e933c8c 19473bc9 2d127272 2f99c004 37bafa27 3cf46a1f 412ba385 42dd3178 464b434e "
    "48ef9354 51b8b412 564a842d 5c75cbdb 5f587edf 60614f7d 6361e47a 67c23ed5 79af3a34 7f508d36 809d5839 8d9dfc85 "
    "98fea7e0 bf5c296d c5aa708a cb0041a9 cb4ba274 d2923cbf da3033e0 deff9e76 e9c5aa7b ef1d4866 f1e5924f ff264be7"
)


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
    listed = _model_files(folder) or _old_board_files(folder)
    return listed and listed & files_in(folder)


def _model_files(folder: Path) -> set[str]:
    manifest = _read_json(folder / MANIFEST_FILE)
    if "format_version" in manifest and str(manifest.get("cell")) in CELL_KINDS:
        return {MANIFEST_FILE, *manifest.get("files", ())}
    return set()


def _old_board_files(folder: Path) -> set[str]:
    def models(pattern: str) -> set[str]:
        return {(at / name).relative_to(folder).as_posix() for at in folder.glob(pattern) for name in _model_files(at)}

    if (folder / "concealnet_graphs.h").is_file():
        return set(filter(_OLD_FIRMWARE.fullmatch, files_in(folder)))
    if (bundle := _read_json(folder / "bundle.json")).keys() == {"version", "arch", "wheels"}:
        wheels = (f"wheels/{name}" for names in bundle["wheels"].values() for name in names)
        return {*_OLD_BUNDLE, *wheels, *models("models/*")}
    if assets := models(_OLD_KIT_ASSETS):
        sources = (name for name in files_in(folder) if _sha256(folder / name)[:8] in _OLD_KIT_SOURCES.split())
        generated = {f"{_OLD_KIT_ASSETS}/needed_db.txt", _OLD_KIT_WHEEL}
        return {*assets, *generated, *sources, *models("python-sample/src/main/python/sample/model")}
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
