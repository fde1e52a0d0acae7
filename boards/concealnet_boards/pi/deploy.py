"""Installs on a Pi over the system's ssh, and brings back its golden-vector check and latency report."""

import json
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from concealnet.errors import InputError
from concealnet.nn.folder import open_folder, shipped_names
from concealnet_benchmarks.latency.measure import check_seconds

from ..tools import BoardError, find_tool
from .bundle import PYTHONS, extra_models, fill_bundle, pack
from .install import ARCHES, SYSTEM_PREFIX, USER_PREFIX

# ssh may hand a name on to a shell, for ProxyCommand.
_DESTINATION = re.compile(r"\w[\w.@:/%\[\]-]*")
_SSH_FAILED = 255
_MARK = "concealnet-report"  # Whatever a login prints comes before it.
_PROBE = "import sys, sysconfig; print(sysconfig.get_config_var('MULTIARCH'), '%d.%d' % sys.version_info[:2])"


@dataclass(frozen=True)
class Remote:
    destination: str
    ssh_config: Path | None = None

    def __post_init__(self) -> None:
        if not _DESTINATION.fullmatch(self.destination):
            raise InputError(f"{self.destination!r} is not USER@HOST, ssh://USER@HOST:PORT or a name in ssh's config")

    def run(self, script: str, failure: str, stdin: IO[bytes] | int = subprocess.DEVNULL) -> str:
        """The script's stdout. Its stderr, and ssh's questions, go to the terminal."""
        command = [find_tool("ssh", "an OpenSSH client"), "-T", "-oConnectTimeout=15", "-oServerAliveInterval=15"]
        command += ["-F", str(self.ssh_config)] if self.ssh_config else []
        remote = shlex.join(["sh", "-c", f"set -e; echo {_MARK}; {script}"])
        result = subprocess.run([*command, "--", self.destination, remote], stdin=stdin, stdout=subprocess.PIPE)
        if result.returncode == _SSH_FAILED:
            raise BoardError(
                f"cannot reach {self.destination}; check that the Pi is on, and that `ssh {self.destination}` logs in"
            )
        output = result.stdout.decode(errors="replace").partition(_MARK + "\n")[2]
        if result.returncode:
            raise BoardError(f"{self.destination}: {failure}\n{output}".strip())
        return output


def deploy(remote: Remote, models: Sequence[str], prefix: str | None, seconds: float, as_json: bool) -> str:
    """`prefix` is a folder on the Pi, from its home; None installs for the whole system, with sudo."""
    check_seconds(seconds)
    extras = extra_models(models)
    place = PurePosixPath(SYSTEM_PREFIX.as_posix() if prefix is None else prefix.removeprefix("~/") or USER_PREFIX)
    timed = next((model for model in models if open_folder(model).manifest["kind"] == "concealer"), "default")
    if timed not in shipped_names():
        timed = str(place / "models" / Path(timed).resolve().name)
    flags = ["--json"] * as_json
    install = ["sudo", "-n", "python3"] if prefix is None else ["python3"]
    options = ["--system", "--apt"] if prefix is None else [f"--prefix={place}"]
    launcher = str(place / "bin/concealnet") if place.is_absolute() else f"./{place}/bin/concealnet"
    bench = ["python3", launcher, "bench", "latency", f"--model={timed}", f"--seconds={seconds}", *flags]
    script = (
        # Unpacked in the home folder, because /tmp may be a small RAM disk.
        """bundle=$(mktemp -d .concealnet-bundle.XXXXXX); trap 'rm -rf "$bundle"' EXIT; trap exit HUP INT PIPE TERM; """
        f'tar -xmf - -C "$bundle"; {shlex.join(install)} "$bundle/install.py" {shlex.join([*options, *flags])}; '
        f"echo; echo Timing >&2; {shlex.join(bench)}"
    )
    arch, release = _identify(remote)
    with tempfile.TemporaryDirectory() as scratch:
        bundle, archive = Path(scratch, "bundle"), Path(scratch, "bundle.tar")
        fill_bundle(bundle, arch, [release], extras)
        pack(bundle, archive)
        with archive.open("rb") as file:
            report = remote.run(script, "the deployment failed, for the cause that the Pi gives above", file)
    if not as_json:
        return report
    golden, latency = map(json.loads, report.split("\n\n"))
    return json.dumps({"golden": golden, "latency": latency}, indent=1) + "\n"


def _identify(remote: Remote) -> tuple[str, str]:
    answer = remote.run(shlex.join(["python3", "-c", _PROBE]), "python3 does not run there; install it with apt")
    triplet, python = answer.split()
    if triplet not in ARCHES:
        raise BoardError(f'{remote.destination} is {triplet}, not a Pi; there, run pip install ".[cli]" in a clone')
    releases = {version: release for release, version in PYTHONS.items()}
    if python not in releases:
        raise BoardError(f"{remote.destination} has Python {python}; use Raspberry Pi OS Bookworm or Trixie")
    return ARCHES[triplet], releases[python]
