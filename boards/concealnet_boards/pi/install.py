#!/usr/bin/env python3
"""Installs the ConcealNet bundle that holds this script. It needs no network, pip or compiler.

The new copy must reproduce its golden vectors before it replaces an old one.
"""

# This runs before anything is installed, so it imports the standard library alone.
import argparse
import ctypes
import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

BUNDLE_FILE = "bundle.json"
SERVICE = "concealnet-listen.service"
USER_PREFIX = ".local/share/concealnet"  # in the home folder
SYSTEM_PREFIX = Path("/opt/concealnet")
SYSTEM_COMMAND = Path("/usr/local/bin/concealnet")
SYSTEM_UNITS = Path("/etc/systemd/system")
SOUND_PACKAGE = "libportaudio2"
# By Python's own build, because 32-bit Pi OS often runs on a 64-bit kernel.
ARCHES = {"aarch64-linux-gnu": "arm64", "arm-linux-gnueabihf": "armhf"}
# No wheels of these exist for 32-bit Arm.
ARMHF_PACKAGES = ("python3-numpy", "python3-cffi-backend", "libsndfile1", "libopus0")

_LAUNCHER = """#!{python}
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1] / "lib")
if __name__ == "__main__":
    from concealnet_cli.main import run_as_program

    sys.exit(run_as_program())
"""


class InstallError(Exception):
    """Its message says what to do."""


def wheels_for_this_system(bundle: Path) -> list[Path]:
    contents = json.loads((bundle / BUNDLE_FILE).read_bytes())
    triplet, python = sysconfig.get_config_var("MULTIARCH"), "{}.{}".format(*sys.version_info)
    arch = ARCHES.get(triplet)
    if arch != contents["arch"]:
        advice = f"make one with `concealnet board pi bundle --arch {arch}`" if arch else "run it on the Pi"
        raise InstallError(f"this bundle is for {contents['arch']}, but this system is {arch or triplet}; {advice}")
    if python not in contents["wheels"]:
        raise InstallError(
            f"this bundle is for Python {' or '.join(contents['wheels'])}, not {python}; "
            "run it with the python3 of Raspberry Pi OS Bookworm or Trixie"
        )
    unfit = "armv7l" if _processor() == "armv6" else None
    return [bundle / "wheels" / name for name in contents["wheels"][python] if not (unfit and unfit in name)]


def _processor() -> str:
    """The Pi 1 and the first Zero lack ARMv7's instructions."""
    if ARCHES[sysconfig.get_config_var("MULTIARCH")] == "arm64":
        return "armv8"
    return "armv6" if platform.machine() == "armv6l" else "armv7"


def check_os_packages(fetch: bool) -> None:
    needed = ARMHF_PACKAGES if ARCHES[sysconfig.get_config_var("MULTIARCH")] == "armhf" else ()
    if fetch and (wanted := [name for name in (*needed, SOUND_PACKAGE) if not _is_installed(name)]):
        # Whatever is still missing afterwards is reported below.
        for command in (["update"], ["install", "--yes", "--no-install-recommends", *wanted]):
            subprocess.run(
                ["apt-get", *command], stdout=sys.stderr, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            )
    if missing := [name for name in needed if not _is_installed(name)]:
        raise InstallError(f"32-bit Pi OS must supply some packages itself; run: sudo apt install {' '.join(missing)}")
    if not _is_installed(SOUND_PACKAGE):
        _say(f"To let `listen` play on a sound device, run: sudo apt install {SOUND_PACKAGE}")


def _is_installed(package: str) -> bool:
    modules = {"python3-numpy": "numpy", "python3-cffi-backend": "_cffi_backend"}
    if package in modules:
        return find_spec(modules[package]) is not None
    try:
        ctypes.CDLL(f"{package[:-1]}.so.{package[-1]}")  # Debian names a library's package after its soname.
    except OSError:
        return False
    return True


def install(bundle: Path, wheels: list[Path], prefix: Path, as_json: bool) -> None:
    if prefix.exists() and any(prefix.iterdir()) and not (prefix / "lib/concealnet").is_dir():
        raise InstallError(f"{prefix} holds other files; choose another --prefix")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=".partial-") as staging:
        fresh = Path(staging, "new")
        for wheel in wheels:
            try:
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(fresh / "lib")
            except (zipfile.BadZipFile, FileNotFoundError) as error:
                raise InstallError(f"{wheel.name} is missing or damaged ({error}); copy the bundle again") from None
        if (native := bundle / "native" / _processor()).is_dir():
            shutil.copytree(native, fresh / "lib/concealnet/native", copy_function=shutil.copyfile, dirs_exist_ok=True)
        _carry_over(prefix, fresh)
        for model in sorted(bundle.glob("models/*")):
            shutil.rmtree(fresh / "models" / model.name, ignore_errors=True)
            shutil.copytree(model, fresh / "models" / model.name, copy_function=shutil.copyfile)
        (fresh / "bin").mkdir(exist_ok=True)
        launcher = fresh / "bin/concealnet"
        launcher.write_text(_LAUNCHER.format(python=sys.executable))
        launcher.chmod(0o755)
        _check(fresh, [f"models/{model.name}" for model in sorted(bundle.glob("models/*"))], as_json)
        if prefix.exists():
            prefix.rename(Path(staging, "old"))
        fresh.rename(prefix)


def _carry_over(prefix: Path, fresh: Path) -> None:
    """Earlier models, and whatever else was put beside them, outlive an upgrade."""
    if prefix.exists():
        shutil.copytree(
            prefix, fresh, True, lambda folder, _: ["lib"] if Path(folder) == prefix else [], dirs_exist_ok=True
        )


def _check(prefix: Path, models: list[str], as_json: bool) -> None:
    _say("Replaying the golden vectors")
    command = [sys.executable, "bin/concealnet", "board", "check", "--model", "default", *models]
    if subprocess.run([*command, *["--json"] * as_json], cwd=prefix).returncode:
        raise InstallError("the golden vectors were not reproduced here, so nothing was installed")


def register_with_system(bundle: Path) -> None:
    SYSTEM_COMMAND.unlink(missing_ok=True)
    SYSTEM_COMMAND.symlink_to(SYSTEM_PREFIX / "bin/concealnet")
    shutil.copyfile(bundle / SERVICE, SYSTEM_UNITS / SERVICE)
    for command in (["daemon-reload"], ["try-restart", "--no-block", SERVICE]):
        subprocess.run(["systemctl", *command], stdout=sys.stderr)
    _say(f"To listen from every boot on, run: sudo systemctl enable --now {SERVICE}")


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--prefix", type=Path, default=Path.home() / USER_PREFIX, help="default: %(default)s")
    place.add_argument("--system", action="store_true", help=f"as root: into {SYSTEM_PREFIX}, with {SERVICE}")
    parser.add_argument("--apt", action="store_true", help="as root: fetch the OS's packages that are missing")
    parser.add_argument("--json", action="store_true", help="print the golden vectors' result as JSON")
    args = parser.parse_args()
    bundle, prefix = Path(__file__).resolve().parent, SYSTEM_PREFIX if args.system else args.prefix.resolve()
    os.umask(0o022)  # The service reads these files as a user of its own.
    try:
        wheels = wheels_for_this_system(bundle)
        if (args.system or args.apt) and os.geteuid():
            raise InstallError("--system and --apt need root; run this with sudo")
        check_os_packages(args.apt)
        install(bundle, wheels, prefix, args.json)
        if args.system:
            register_with_system(bundle)
    except (InstallError, OSError) as error:
        _say(f"cannot install ConcealNet: {error}")
        return 1
    _say(f"Installed {prefix / 'bin/concealnet'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
