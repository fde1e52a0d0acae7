"""Installs on a Pi over ssh, and brings back its golden-vector check and latency report."""

import json
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from concealnet.nn.folder import open_folder, shipped_names
from concealnet_benchmarks.latency.measure import check_seconds

from ..tools import BoardError
from .bundle import PYTHONS, extra_models, fill_bundle, pack
from .install import ARCHES, SYSTEM_PREFIX, USER_PREFIX
from .remote import Remote

_PROBE = "import sys, sysconfig; print(sysconfig.get_config_var('MULTIARCH'), '%d.%d' % sys.version_info[:2])"
_PROBE_SUDO = "if ! command -v sudo >/dev/null; then echo missing; elif ! sudo -n true 2>/dev/null; then echo asks; fi"
# In the home folder, because /tmp may be a small RAM disk.
_NEW_FOLDER = "bundle=$(mktemp -d .concealnet-bundle.XXXXXX)"
_CLEAN_UP = """trap 'rm -rf "$bundle"' EXIT; trap 'exit 1' HUP INT PIPE TERM"""
_UNPACK = f'{_NEW_FOLDER}; {_CLEAN_UP}; tar -xmf - -C "$bundle"'
_FAILED = "the deployment failed, for the cause that the Pi gives above"


def deploy(
    remote: Remote, models: Sequence[str], prefix: str | None, seconds: float, as_json: bool, litert: bool
) -> str:
    """`prefix` is a folder on the Pi, from its home; None installs for the whole system, with sudo."""
    check_seconds(seconds)
    extras = extra_models(models)
    script = _install_and_time(models, prefix, seconds, as_json)
    arch, release, sudo_asks = _identify(remote, needs_sudo=prefix is None)
    with tempfile.TemporaryDirectory() as scratch:
        bundle, archive = Path(scratch, "bundle"), Path(scratch, "bundle.tar")
        fill_bundle(bundle, arch, [release], extras, litert)
        pack(bundle, archive)
        with archive.open("rb") as file:
            if sudo_asks:  # It needs a terminal, which cannot carry the archive too.
                folder = remote.run(f'{_UNPACK}; trap - EXIT; echo "$bundle"', _FAILED, file).strip()
                report = remote.run(f"bundle={shlex.quote(folder)}; {_CLEAN_UP}; {script}", _FAILED, stdin=None)
            else:
                report = remote.run(f"{_UNPACK}; {script}", _FAILED, file)
    if not as_json:
        return report
    golden, latency = map(json.loads, report.split("\n\n"))
    return json.dumps({"golden": golden, "latency": latency}, indent=1) + "\n"


def _install_and_time(models: Sequence[str], prefix: str | None, seconds: float, as_json: bool) -> str:
    """A script for the bundle in `$bundle`. It prints two reports, with an empty line between them."""
    place = PurePosixPath(SYSTEM_PREFIX.as_posix() if prefix is None else prefix.removeprefix("~/") or USER_PREFIX)
    timed = next((model for model in models if open_folder(model).manifest["kind"] == "concealer"), "default")
    if timed not in shipped_names():
        timed = str(place / "models" / Path(timed).resolve().name)
    flags = ["--json"] * as_json
    python, options = ("sudo python3", ["--system", "--apt"]) if prefix is None else ("python3", [f"--prefix={place}"])
    launcher = str(place / "bin/concealnet") if place.is_absolute() else f"./{place}/bin/concealnet"
    bench = ["python3", launcher, "bench", "latency", f"--model={timed}", f"--seconds={seconds}", *flags]
    return f'{python} "$bundle/install.py" {shlex.join([*options, *flags])}; echo; echo Timing >&2; {shlex.join(bench)}'


def _identify(remote: Remote, needs_sudo: bool) -> tuple[str, str, bool]:
    """The Pi's architecture and release, and whether sudo will ask for a password."""
    probes = [shlex.join(["python3", "-c", _PROBE]), *[_PROBE_SUDO] * needs_sudo]
    triplet, python, *sudo = remote.run("; ".join(probes), "python3 does not run there; install it with apt").split()
    if triplet not in ARCHES:
        raise BoardError(f'{remote.destination} is {triplet}, not a Pi; there, run pip install ".[cli]" in a clone')
    releases = {version: release for release, version in PYTHONS.items()}
    if python not in releases:
        raise BoardError(f"{remote.destination} has Python {python}; use Raspberry Pi OS Bookworm or Trixie")
    if "missing" in sudo:
        raise BoardError(f"{remote.destination} has no sudo; install it there, or leave out --system")
    if "asks" in sudo and not sys.stdin.isatty():
        raise BoardError(f"sudo asks for a password on {remote.destination}; run this in a terminal, or drop --system")
    return ARCHES[triplet], releases[python], "asks" in sudo
