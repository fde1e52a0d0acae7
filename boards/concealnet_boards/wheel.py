"""Packs the running copy of ConcealNet into a wheel, so that board commands need no checkout."""

from collections.abc import Iterator, Mapping
from importlib import metadata, resources
from pathlib import Path

from wheel.wheelfile import WheelFile

import concealnet

_LAYERS = ("", "_data", "_apps", "_training", "_export", "_benchmarks", "_boards", "_cli")
_COMPILED = (".pyc", ".so", ".dylib", ".dll")  # for this machine, not for the board


def write_wheel(folder: Path, platform: str = "any", compiled: Mapping[str, bytes] | None = None) -> Path:
    """`compiled` holds the libraries that were built for `platform`, by their paths in the wheel."""
    stem, tag = f"concealnet-{concealnet.__version__}", f"py3-none-{platform}"
    installed = metadata.distribution("concealnet")
    licences = [f"licenses/{name}" for name in installed.metadata.get_all("License-File", [])]
    path = folder / f"{stem}-{tag}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    with WheelFile(path, "w") as wheel:
        for name, content in (*_package_files(), *(compiled or {}).items()):
            wheel.writestr(name, content)
        for name in ("METADATA", "entry_points.txt", *licences):
            wheel.writestr(f"{stem}.dist-info/{name}", installed.read_text(name) or "")
        pure = str(not compiled).lower()
        wheel.writestr(f"{stem}.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: {pure}\nTag: {tag}\n")
    return path


def _package_files() -> Iterator[tuple[str, bytes]]:
    for layer in _LAYERS:
        package = Path(str(resources.files("concealnet" + layer)))
        for path in sorted(package.rglob("*")):
            if path.is_file() and path.suffix not in _COMPILED:
                yield path.relative_to(package.parent).as_posix(), path.read_bytes()
