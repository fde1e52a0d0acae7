"""Runs the command in a process of its own, under the limits of a small or a full machine."""

import subprocess
import sys
import time

_LIMITED = """
import resource, sys
for name, value in {limits!r}.items():
    resource.setrlimit(getattr(resource, name), (value, value))
from concealnet_cli.main import run_as_program
sys.exit(run_as_program())
"""
SMALL_MACHINE = {"RLIMIT_DATA": 1 << 30, "RLIMIT_CPU": 20}


def start(*arguments, **limits):
    command = [sys.executable, "-B", "-c", _LIMITED.format(limits=limits), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run(*arguments, **limits):
    """The exit status, and stderr."""
    with start(*arguments, **limits) as process:
        errors = stderr_of(process)
    return process.returncode, errors


def stderr_of(process):
    """Without the one line that LiteRT prints where it is the fastest backend, and has no setting to turn off."""
    return process.communicate()[1].replace("INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n", "")


def wait_until(process, condition):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)


def listing(folder):
    return sorted(path.name for path in folder.iterdir())
