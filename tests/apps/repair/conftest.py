import json

import pytest

from concealnet_cli.main import main


@pytest.fixture
def repair(capsys):
    """Runs the command, and returns its JSON report."""

    def run(*arguments, status=0):
        assert main(["repair", *map(str, arguments), "--json"]) == status, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(capsys):
    """Runs a command that must fail, and returns its message."""

    def run(*arguments):
        assert main(["repair", *map(str, arguments)]) == 1
        return capsys.readouterr().err

    return run
