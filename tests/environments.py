"""Environments for packages that cannot share the project's Python or numpy."""

import subprocess
import sys


def environment(folder, *packages, python=sys.executable):
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *packages], check=True)
    return folder
