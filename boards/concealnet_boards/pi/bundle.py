"""An offline installer: wheels for the Pi, extra models, a systemd unit and install.py."""

import json
import subprocess
import sys
import tarfile
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from tqdm import tqdm

import concealnet
from concealnet.errors import InputError
from concealnet.nn.folder import ModelFolder, open_folder, shipped_names
from concealnet_data.outputs import new_folder

from ..golden import golden_vectors
from ..models import copy_model
from ..tools import BoardError
from ..wheel import write_wheel
from .install import BUNDLE_FILE, SERVICE

PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}
_MACHINES = {"arm64": "aarch64", "armhf": "armv7l"}
_GLIBC_MINORS = range(17, 37)  # up to Bookworm's

# What `listen`, `repair` and `bench latency` import, at the versions that the tests run under emulation.
_PURE = ("charset-normalizer==3.5.3", "dpkt==1.9.8", "sounddevice==0.5.6", "tqdm==4.70.2", "typing-extensions==4.16.0")
_SOUNDFILE = "soundfile==0.14.0"
_ARM64 = ("ai-edge-litert==2.4.1", "av==18.1.1", "cffi==2.1.1", "numpy==2.4.6", _SOUNDFILE, "soxr==1.2.0")
_BY_TARGET = {
    ("arm64", "bookworm"): _ARM64,
    ("arm64", "trixie"): _ARM64,
    ("armhf", "bookworm"): (_SOUNDFILE, "tflite-runtime==2.14.0"),
    ("armhf", "trixie"): (_SOUNDFILE,),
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


def make_bundle(output: Path, arch: str, releases: Sequence[str], models: Sequence[str], force: bool = False) -> None:
    extras = extra_models(models)
    with new_folder(output, BUNDLE_FILE, force) as folder:
        fill_bundle(folder, arch, releases, extras)


def fill_bundle(folder: Path, arch: str, releases: Sequence[str], models: Mapping[str, ModelFolder]) -> None:
    wheels = folder / "wheels"
    common = [write_wheel(wheels), *_download(wheels, _PURE, min(PYTHONS.values()), ["any"])]
    machine = _MACHINES[arch]
    platforms = [f"manylinux2014_{machine}", *(f"manylinux_2_{minor}_{machine}" for minor in _GLIBC_MINORS)]
    by_python = {}
    for release in tqdm(releases, "Fetching wheels", unit="release", leave=False, disable=None):
        own = _download(wheels, _BY_TARGET[arch, release], PYTHONS[release], platforms)
        by_python[PYTHONS[release]] = [wheel.name for wheel in (*common, *own)]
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
