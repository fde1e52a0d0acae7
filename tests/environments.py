"""Fresh environments for the tests that install something."""

import os
import subprocess
import sys

PI_PYTHON = "python3.11"  # Raspberry Pi OS Bookworm's


def bare_python(folder, interpreter=sys.executable):
    subprocess.run([interpreter, "-m", "venv", "--without-pip", folder], check=True)
    return folder / ("bin" if os.name == "posix" else "Scripts") / "python"
