"""An offline installer: wheels and the native library for the Pi, extra models, a systemd unit and install.py."""

import json
import logging
import subprocess
import sys
import tarfile
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path

import concealnet
from concealnet.errors import InputError
from concealnet.nn.folder import ModelFolder, open_folder, shipped_names
from concealnet_data.progress import tqdm
from concealnet_export.c.native import build_native

from .. import zig
from ..folders import board_folder, copy_model
from ..golden import golden_vectors
from ..tools import BoardError
from ..wheel import write_wheel
from .install import BUNDLE_FILE, SERVICE

PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}
_MACHINES = {"arm64": "aarch64", "armhf": "armv7l"}
_GLIBC_MINORS = range(17, 37)  # up to Bookworm's

# What `listen`, `repair` and `bench latency` import, at the versions that the tests run under emulation.
_PURE = ("charset-normalizer==3.5.3", "dpkt==1.9.8", "sounddevice==0.5.6", "tqdm==4.70.2", "typing-extensions==4.16.0")
_SOUNDFILE = "soundfile==0.14.0"
_ARM64 = ("av==19.2.0", "cffi==2.1.1", "numpy==2.4.6", _SOUNDFILE, "soxr==1.2.0")
_BY_ARCH = {"arm64": _ARM64, "armhf": (_SOUNDFILE,)}
_LITERT = {
    ("arm64", "bookworm"): ["ai-edge-litert==2.5.1"],
    ("arm64", "trixie"): ["ai-edge-litert==2.5.1"],
    ("armhf", "bookworm"): ["tflite-runtime==2.14.0"],
    ("armhf", "trixie"): [],
}
_NATIVE_KINDS = ("concealer", "emotion")
# For each processor that the installer tells apart, zig's name for the target and for the oldest such Pi's core.
_NATIVE = {
    "arm64": {"armv8": ("aarch64-linux-gnu.2.36", "cortex_a53")},
    "armhf": {
        "armv7": ("arm-linux-gnueabihf.2.36", "cortex_a7"),
        "armv6": ("arm-linux-gnueabihf.2.36", "arm1176jzf_s"),
    },
}


def extra_models(locations: Sequence[str]) -> dict[str, ModelFolder]:
    """By the name that each gets on the Pi. Shipped models are in the wheel already."""
    models: dict[str, ModelFolder] = {}
    for location in locations:
        if location not in shipped_names():
            name, folder = Path(location).resolve().name, open_folder(location)
            golden_vectors(folder)  # The installer replays them.
            if name in models:
                raise InputError(f"two models are named {name}; rename one's folder")
            models[name] = folder
    return models


def make_bundle(output: Path, arch: str, models: Sequence[str], litert: bool = False, force: bool = False) -> None:
    extras = extra_models(models)
    with board_folder(output, BUNDLE_FILE, models, force) as folder:
        fill_bundle(folder, arch, list(PYTHONS), extras, litert)


def fill_bundle(
    folder: Path, arch: str, releases: Sequence[str], models: Mapping[str, ModelFolder], litert: bool = False
) -> None:
    litert = litert or not zig.is_installed()
    wheels = folder / "wheels"
    common = [write_wheel(wheels), *_download(wheels, _PURE, min(PYTHONS.values()), ["any"])]
    machine = _MACHINES[arch]
    platforms = [f"manylinux2014_{machine}", *(f"manylinux_2_{minor}_{machine}" for minor in _GLIBC_MINORS)]
    by_python = {}
    for release in tqdm(releases, "Fetching wheels", unit="release", leave=False, disable=None):
        own = _download(wheels, [*_BY_ARCH[arch], *_LITERT[arch, release] * litert], PYTHONS[release], platforms)
        by_python[PYTHONS[release]] = [wheel.name for wheel in (*common, *own)]
    _compile_native(folder / "native", arch, models.values())
    for name, model in models.items():
        copy_model(model, folder / "models" / name)
    for name in ("install.py", SERVICE):
        (folder / name).write_bytes((resources.files(__package__) / name).read_bytes())
    contents = {"version": concealnet.__version__, "arch": arch, "wheels": by_python}
    (folder / BUNDLE_FILE).write_text(json.dumps(contents, indent=1) + "\n")


def pack(folder: Path, archive: Path) -> None:
    with tarfile.open(archive, "w") as tar:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                # Bare entries: this machine's owners and modes mean nothing on the Pi.
                entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
                entry.size = path.stat().st_size
                with path.open("rb") as file:
                    tar.addfile(entry, file)


def _compile_native(folder: Path, arch: str, extras: Iterable[ModelFolder]) -> None:
    if not zig.is_installed():
        logging.getLogger(__name__).warning(
            'the Pi gets LiteRT; for the faster native backend, install ".[boards]" here'
        )
        return
    models = [*shipped_names(), *(str(one.location) for one in extras if one.manifest["kind"] in _NATIVE_KINDS)]
    for processor, (target, core) in tqdm(_NATIVE[arch].items(), "Compiling", unit="core", leave=False, disable=None):
        build_native(folder / processor, [*zig.compiler(target), f"-mcpu={core}"], models)


def _download(wheels: Path, requirements: Sequence[str], python: str, platforms: Sequence[str]) -> list[Path]:
    """Through pip, so that the user's index, proxy and cache apply."""
    arrivals = wheels / "arrivals"
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    command += [f"--dest={arrivals}", f"--python-version={python}", *(f"--platform={tag}" for tag in platforms)]
    result = subprocess.run([*command, *requirements], capture_output=True, text=True)
    if result.returncode:
        cause = " ".join(result.stderr.strip().splitlines()[-2:])
        raise BoardError(f"pip could not fetch the Pi's wheels; check that it is installed and online: {cause}")
    fetched = [wheel.replace(wheels / wheel.name) for wheel in sorted(arrivals.iterdir())]
    arrivals.rmdir()
    return fetched
