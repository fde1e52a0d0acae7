"""Debian's packages for other releases and processors, unpacked into a cache without root, and run under qemu."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "concealnet-tests"
PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}
EMULATORS = {
    "arm64": ("qemu-aarch64-static", "cortex-a72", "aarch64-linux-gnu"),
    "armhf": ("qemu-arm-static", "cortex-a7", "arm-linux-gnueabihf"),
}
PI_PACKAGES = ("python3", "libstdc++6", "python3-numpy", "libopenblas0-pthread", "python3-cffi-backend", "libsndfile1")
# LiteRT reads the processor's features here, and crashes on the host's.
CPUINFO = """processor\t: 0
model name\t: Emulated Arm
Features\t: fp asimd half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32
CPU implementer\t: 0x41
CPU architecture: {}
CPU variant\t: 0x0
CPU part\t: {}
CPU revision\t: 3

"""


def need(*tools):
    for tool in tools:
        if not shutil.which(tool, path=os.environ["PATH"] + ":/usr/sbin"):
            pytest.skip(f"needs {tool}")


def unpacked(release, arch, packages, dependencies=True):
    need("apt-get", "dpkg")
    root = CACHE / f"{release}-{arch}-{packages[0]}"
    if root.is_dir():
        return root
    CACHE.mkdir(parents=True, exist_ok=True)
    mirrors = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirror = subprocess.run(mirrors, capture_output=True, text=True, check=True).stdout.split()
    if not mirror:
        pytest.skip("needs a Debian host on which `apt-get update` has run")
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        state = Path(name)
        for folder in ("lists/partial", "archives/partial", "empty"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(f"deb {mirror[0]} {release} main\n")
        settings = {
            "APT::Architecture": arch,
            "APT::Architectures": arch,
            "Acquire::Languages": "none",
            "Dir::Cache": state,
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "empty",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        fetch = ["install", "--download-only", "--no-install-recommends"] if dependencies else ["download"]
        for command in (["update"], [*fetch, *packages]):
            subprocess.run([*apt, *command], cwd=state, check=True)
        for package in state.rglob("*.deb"):
            subprocess.run(["dpkg", "-x", package, state / "root"], check=True)
        (state / "root").rename(root)
    return root


def emulated_python(folder, release, arch):
    """Writes `folder/python3`. It names itself as sys.executable, so emulated Python can start another."""
    qemu, cpu, triplet = EMULATORS[arch]
    need(qemu)
    root = unpacked(release, arch, PI_PACKAGES)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(CPUINFO.format(*((8, "0xd08") if arch == "arm64" else (7, "0xc07"))))
    libraries = root / "usr/lib" / triplet
    wrapper = folder / "python3"
    command = [qemu, "-cpu", cpu, "-L", root, "-0", wrapper, "-E", f"PYTHONHOME={root}/usr"]
    command += ["-E", f"LD_LIBRARY_PATH={libraries}/openblas-pthread:{libraries}", "-E", "OPENBLAS_NUM_THREADS=1"]
    command += [root / f"usr/bin/python{PYTHONS[release]}"]
    folder.mkdir(parents=True, exist_ok=True)
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper
