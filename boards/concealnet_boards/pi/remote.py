"""Runs shell scripts on a Pi, through the system's ssh."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from concealnet.errors import InputError

from ..tools import BoardError, find_tool

# ssh may hand a name on to a shell, for ProxyCommand.
_DESTINATION = re.compile(r"\w[\w.@:/%\[\]-]*")
_SSH_FAILED = 255
_MARK = "concealnet-output"  # Greetings and questions come before it, and the script's stdout after it.


@dataclass(frozen=True)
class Remote:
    destination: str
    ssh_config: Path | None = None

    def __post_init__(self) -> None:
        if not _DESTINATION.fullmatch(self.destination):
            raise InputError(f"{self.destination!r} is not USER@HOST, ssh://USER@HOST:PORT or a name in ssh's config")

    def run(self, script: str, failure: str, stdin: IO[bytes] | int | None = subprocess.DEVNULL) -> str:
        """Returns the script's stdout, and shows all else. With `stdin` None, the script gets this terminal."""
        command = [find_tool("ssh", "an OpenSSH client"), "-t" if stdin is None else "-T"]
        command += ["-oConnectTimeout=15", "-oServerAliveInterval=15"]
        command += ["-F", str(self.ssh_config)] if self.ssh_config else []
        # A terminal mixes stdout with stderr, so stdout is held back until the end.
        held = f'output=$(set -e; {script}); status=$?; echo {_MARK}; printf "%s\\n" "$output"; exit $status'
        command += ["--", self.destination, shlex.join(["sh", "-c", held])]
        with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE) as ssh:
            assert ssh.stdout is not None
            output = _after_mark(ssh.stdout)
        if ssh.returncode == _SSH_FAILED:
            raise BoardError(
                f"cannot reach {self.destination}; check that the Pi is on, and that `ssh {self.destination}` logs in"
            )
        if ssh.returncode:
            raise BoardError(f"{self.destination}: {failure}\n{output}".strip())
        return output


def _after_mark(pipe: IO[bytes]) -> str:
    """Shows what precedes the mark as it comes, because a question ends in no newline."""
    received, shown = b"", ""
    while chunk := os.read(pipe.fileno(), 4096):
        received += chunk
        before = received.decode(errors="replace").partition(_MARK)[0]
        print(before[len(shown) :], end="", file=sys.stderr, flush=True)
        shown = before
    return received.decode(errors="replace").replace("\r\n", "\n").partition(_MARK + "\n")[2]
