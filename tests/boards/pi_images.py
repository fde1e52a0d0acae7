"""Small disk images laid out like Raspberry Pi OS's."""

import struct
import subprocess

from concealnet_boards.pi.root_partition import find_debugfs
from concealnet_boards.tools import find_tool

ROOT_OFFSET = 2 << 20


def make_base(folder, arch="arm64", release="bookworm", megabytes=64, packages=()):
    root = folder / "root"
    for name in ("etc/systemd/system/multi-user.target.wants", "usr/lib", "var/lib/dpkg"):
        (root / name).mkdir(parents=True)
    (root / "usr/lib/os-release").write_text(f'NAME="Debian GNU/Linux"\nVERSION_CODENAME={release}\n')
    status = [f"Package: {name}\nStatus: install ok installed\nArchitecture: {arch}\n" for name in ("dpkg", *packages)]
    (root / "var/lib/dpkg/status").write_text("\n".join(status))
    table = struct.pack("<4xB3xII4xB3xII32x", 0x0C, 2048, 2048, 0x83, ROOT_OFFSET // 512, megabytes * 2048)
    base = folder / "base?.img"  # debugfs would take the rest of this name for options
    base.write_bytes((bytes(446) + table + b"\x55\xaa").ljust(1 << 20, b"\0") + b"boot" * (1 << 18))
    plain = base.rename(folder / "plain")
    options = ["-q", "-F", "-t", "ext4", "-d", root, "-E", f"offset={ROOT_OFFSET}"]
    subprocess.run([find_tool("mke2fs", "e2fsprogs"), *options, plain, f"{megabytes}M"], check=True)
    return plain.rename(base)


def unpack_root(image, folder):
    """Checks the file system too."""
    device = f"{image}?offset={ROOT_OFFSET}"
    subprocess.run([find_tool("e2fsck", "e2fsprogs"), "-fn", device], check=True, capture_output=True)
    folder.mkdir()
    subprocess.run([find_debugfs(), "-R", "rdump / .", device], check=True, capture_output=True, cwd=folder)
    return folder
