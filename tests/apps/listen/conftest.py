import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from rtp_calls import LOOPBACK


@pytest.fixture
def sender():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((LOOPBACK, 0))
        yield udp


@pytest.fixture
def listening():
    """Runs the command, and yields its process and its address."""

    @contextmanager
    def run(*arguments, **options):
        command = [sys.executable, "-m", "concealnet_cli", "listen", "--port", "0", "--json", *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
            try:
                found = next(
                    filter(None, (re.search(rb"Listening on (\S+) port (\d+)", line) for line in process.stderr))
                )
                assert found[1].decode() == LOOPBACK
                yield process, (LOOPBACK, int(found[2]))
            finally:
                process.kill()

    return run
