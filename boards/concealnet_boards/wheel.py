"""Packs the running copy of ConcealNet into a pure wheel, so that board commands need no checkout."""

import base64
import hashlib
import zipfile
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import concealnet

_LAYERS = ("", "_data", "_apps", "_training", "_export", "_benchmarks", "_boards", "_cli")
_COMPILED = (".pyc", ".so", ".pyd")  # A platform wheel keeps the source beside what it compiled.
_WHEEL = b"Wheel-Version: 1.0\nGenerator: concealnet\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    stem = f"concealnet-{concealnet.__version__}"
    files = dict(_package_files()) | {f"{stem}.dist-info/{name}": content for name, content in _metadata_files()}
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return path


def _package_files() -> Iterator[tuple[str, bytes]]:
    for layer in _LAYERS:
        spec = find_spec("concealnet" + layer)
        assert spec is not None
        package = Path(str(spec.origin)).parent
        for path in sorted(package.rglob("*")):
            if path.is_file() and path.suffix not in _COMPILED:
                yield path.relative_to(package.parent).as_posix(), path.read_bytes()


def _metadata_files() -> Iterator[tuple[str, bytes]]:
    installed = metadata.distribution("concealnet")
    licences = [f"licenses/{name}" for name in installed.metadata.get_all("License-File", [])]
    for name in ("METADATA", "entry_points.txt", *licences):
        yield name, (installed.read_text(name) or "").encode()
    yield "WHEEL", _WHEEL


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
