"""A copy of a Raspberry Pi OS image that installs the bundle when it first boots.

Raspberry Pi Imager sets up the user, ssh and Wi-Fi through the boot partition. So that both work, this leaves that
partition alone, and enables an ordinary systemd unit in the root partition.
"""

import lzma
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from concealnet.errors import InputError
from concealnet_data.outputs import check_apart, new_file
from concealnet_data.progress import tqdm

from ..tools import BoardError
from .bundle import PYTHONS, extra_models, fill_bundle, pack
from .imager import MANIFEST_SUFFIX, describe
from .install import ARCHES, ARMHF_PACKAGES, SOUND_PACKAGE
from .root_partition import RootPartition, find_debugfs, linux_partition

_ARCHIVE = "/var/lib/concealnet-bundle.tar"
_UNIT = "concealnet-install.service"
_UNITS = "/etc/systemd/system"
_SPARE_BYTES = 16_000_000  # for the first boot, before the partition has grown to fill the card
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class System:
    arch: str
    release: str
    missing_packages: list[str]  # which the first boot fetches with apt
    has_cloud_init: bool


def make_image(
    base: Path, output: Path, models: Sequence[str] = (), litert: bool = False, force: bool = False
) -> System:
    """`base` is an .img or an .img.xz. Imager's manifest is written beside `output`."""
    if not base.is_file():
        raise InputError(f"{base} is not a file; give a Raspberry Pi OS image, as .img or .img.xz")
    if output.suffix.lower() != ".img":
        raise InputError(f"{output} must be a file whose name ends in .img; Raspberry Pi Imager writes that to a card")
    manifest = output.with_suffix(MANIFEST_SUFFIX)
    check_apart([output, manifest], [base])
    find_debugfs()
    extras = extra_models(models)
    with new_file(manifest, force) as staged_manifest, new_file(output, force) as staged:
        root = _copy(base, staged.with_name("image"))
        system = _identify(root, base)
        bundle, archive, unit = (staged.with_name(name) for name in ("bundle", "bundle.tar", _UNIT))
        fill_bundle(bundle, system.arch, [system.release], extras, litert)
        pack(bundle, archive)
        unit.write_bytes((resources.files(__package__) / _UNIT).read_bytes())
        wanted_by = f"{_UNITS}/multi-user.target.wants/{_UNIT}"
        for earlier in (_ARCHIVE, f"{_UNITS}/{_UNIT}", wanted_by):
            root.remove(earlier)
        _check_room(root, archive.stat().st_size + _SPARE_BYTES, base)
        root.write(archive, _ARCHIVE)
        root.write(unit, f"{_UNITS}/{_UNIT}")
        root.link(wanted_by, f"{_UNITS}/{_UNIT}")
        root.image.replace(staged)
        staged_manifest.write_text(describe(staged, output, f"{system.release}, {system.arch}", system.has_cloud_init))
    return system


def _copy(base: Path, copy: Path) -> RootPartition:
    try:
        with lzma.open(base) if base.suffix.lower() == ".xz" else base.open("rb") as source, copy.open("wb") as target:
            chunk = source.read(_CHUNK_BYTES)
            partition = linux_partition(chunk)
            if partition is None:
                raise InputError(f"{base} has no Linux partition; give a Raspberry Pi OS image, as .img or .img.xz")
            zeros = bytes(_CHUNK_BYTES)
            with tqdm(
                desc="Copying", total=partition.stop, unit="B", unit_scale=True, leave=False, disable=None
            ) as bar:
                while chunk:
                    if chunk == zeros:
                        target.seek(len(chunk), 1)
                    else:
                        target.write(chunk)
                    bar.update(len(chunk))
                    chunk = source.read(_CHUNK_BYTES)
            if target.truncate() < partition.stop:
                raise EOFError("it ends before its last partition does")
    except (lzma.LZMAError, EOFError) as error:
        raise InputError(f"{base} is damaged ({error}); download it again") from None
    return RootPartition(copy, partition.start)


def _identify(root: RootPartition, base: Path) -> System:
    if "needs_recovery" in root.statistic("Filesystem features"):
        raise BoardError(f"{base} was copied from a card that was not shut down cleanly; start from a fresh image")
    release = _field("VERSION_CODENAME=", root.read("/usr/lib/os-release"))
    if release not in PYTHONS:
        raise BoardError(f"{base} holds {release or 'an unknown system'}; use Raspberry Pi OS Bookworm or Trixie")
    installed = {
        _field("Package: ", paragraph): _field("Architecture: ", paragraph)
        for paragraph in root.read("/var/lib/dpkg/status").split("\n\n")
        if _field("Status: ", paragraph).endswith(" installed")
    }
    arch = installed.get("dpkg", "an unknown processor")
    if arch not in ARCHES.values():
        raise BoardError(f"{base} is for {arch}; use a 64-bit or 32-bit Raspberry Pi OS image")
    needed = (*(ARMHF_PACKAGES if arch == "armhf" else ()), SOUND_PACKAGE)
    return System(arch, release, [package for package in needed if package not in installed], "cloud-init" in installed)


def _field(label: str, text: str) -> str:
    found = re.search(rf"^{label}(.*)$", text, re.MULTILINE)
    return found[1].strip('"') if found else ""


def _check_room(root: RootPartition, needed_bytes: int, base: Path) -> None:
    if (free_bytes := root.free_bytes()) < needed_bytes:
        raise BoardError(
            f"the root partition of {base} has {free_bytes / 1e6:.0f} MB free, and the bundle needs "
            f"{needed_bytes / 1e6:.0f} MB; flash the image as it is, and use `concealnet board pi deploy`"
        )
