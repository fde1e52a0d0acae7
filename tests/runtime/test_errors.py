import re
import sys
import tomllib
from pathlib import Path

import pytest

from concealnet import MissingExtraError

PROJECT = Path(__file__).parents[2]
EXTRAS = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
DEVELOPMENT_PYTHON = (PROJECT / ".python-version").read_text().strip()


def needs_older_python(extras):
    requirements = " ".join(requirement for extra in extras.split(",") for requirement in EXTRAS[extra])
    nested = re.findall(r"concealnet\[(.*?)\]", requirements)
    return bool(re.search("tensorflow|litert|onnxruntime", requirements)) or any(map(needs_older_python, nested))


@pytest.mark.parametrize("extra", [*EXTRAS, "bench,export"])
def test_the_advice_to_install_an_extra_can_be_followed(extra, monkeypatch):
    error, minor = MissingExtraError("this", extra), int(DEVELOPMENT_PYTHON.split(".")[1])
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, minor, 9))
        in_development = str(error)
        patch.setattr(sys, "version_info", (3, minor + 1, 0))
        on_a_newer_python = str(error)
    assert "Python" not in in_development
    assert (f"Python {DEVELOPMENT_PYTHON}" in on_a_newer_python) == needs_older_python(extra)
