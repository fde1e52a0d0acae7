import json

import pytest

from concealnet.nn.folder import open_folder, shipped_names
from concealnet_apps.info import format_description
from concealnet_cli.main import main


@pytest.mark.parametrize("name", shipped_names())
def test_every_shipped_model_is_described(capsys, name):
    assert main(["info", name, "--json"]) == 0
    description, folder = json.loads(capsys.readouterr().out), open_folder(name)
    assert description["parameters"] == sum(values.size for values in folder.weights().values())
    assert description["backends"]["numpy"] == "float32"
    assert f"kind: {folder.manifest['kind']}" in format_description(description).splitlines()


def test_a_manifest_cannot_steer_the_terminal():
    text = format_description({"training": {"data": [{"corpus": "\x1b[2J", "minutes": 2}]}})
    assert text == "training:\n  data:\n    - corpus '\\x1b[2J', minutes 2"


def test_a_folder_without_a_model_gets_its_cause(tmp_path, capsys):
    assert main(["info", str(tmp_path)]) == 1
    assert "manifest.json is missing" in capsys.readouterr().err
