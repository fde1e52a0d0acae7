"""Packs the running copy of ConcealNet into a pure wheel, so that board commands need no checkout."""

from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path

from wheel.wheelfile import WheelFile

import concealnet

_LAYERS = ("", "_data", "_apps", "_training", "_export", "_benchmarks", "_boards", "_cli")
_COMPILED = (".pyc", ".so", ".dylib", ".dll")  # for this machine, not for the board


def write_wheel(folder: Path) -> Path:
    stem = f"concealnet-{concealnet.__version__}"
    installed = metadata.distribution("concealnet")
    licences = [f"licenses/{name}" for name in installed.metadata.get_all("License-File", [])]
    path = folder / f"{stem}-py3-none-any.whl"
    folder.mkdir(parents=True, exist_ok=True)
    with WheelFile(path, "w") as wheel:
        for name, content in _package_files():
            wheel.writestr(name, content)
        for name in ("METADATA", "entry_points.txt", *licences):
            wheel.writestr(f"{stem}.dist-info/{name}", installed.read_text(name) or "")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return path


def _package_files() -> Iterator[tuple[str, bytes]]:
    for layer in _LAYERS:
        package = Path(str(resources.files("concealnet" + layer)))
        for path in sorted(package.rglob("*")):
            if path.is_file() and path.suffix not in _COMPILED:
                yield path.relative_to(package.parent).as_posix(), path.read_bytes()
