import json

import pytest

from concealnet.errors import InputError
from concealnet_cli.main import main
from concealnet_training.objective import open_training_data
from concealnet_training.recipe import load_recipe, shipped_recipes
from concealnet_training.tuning import search as tuning
from concealnet_training.tuning.search_space import SearchSpace

SEARCH = """
[search]
"config.lstm_units" = { choices = [[4], [4, 4]] }
"stages.1.batch_size" = { low = 1, high = 3 }
"""


def test_a_search_resumes_and_writes_a_recipe(recipe, speech, tmp_path, capsys):
    recipe.write_text(recipe.read_text() + SEARCH)
    command = ["tune", str(recipe), "--data", str(speech), "--storage", str(tmp_path / "study"), "--json"]
    assert main([*command, "--steps", "2", "--trials", "1"]) == 0
    first = json.loads(capsys.readouterr().out)
    assert main([*command, "--steps", "2", "--trials", "2", "-o", str(tmp_path / "best.toml")]) == 0
    best = json.loads(capsys.readouterr().out)
    assert best["completed_trials"] + best["stopped_trials"] == 2
    assert best["loss"] <= first["loss"]
    written = load_recipe(str(tmp_path / "best.toml"))
    assert written.config["lstm_units"] == best["values"]["config.lstm_units"]
    assert (written.stages[0].batch_size, written.stages[0].steps) == (best["values"]["stages.1.batch_size"], 6)

    assert main([*command, "--steps", "3"]) == 1
    assert "another recipe, length or corpus" in capsys.readouterr().err


@pytest.mark.parametrize("storage", ["{}/study", "sqlite:///{}/study.db"])
def test_poor_trials_stop_early_and_the_search_closes_in(storage, recipe, speech, tmp_path, monkeypatch):
    """A known valley stands in for training, which would take minutes."""

    def looks(recipe, original, data):
        return ((look, abs(recipe.stages[0].learning_rate - 0.02) + 1 / look) for look in range(1, 10))

    monkeypatch.setattr(tuning, "_looks", looks)
    data = open_training_data(load_recipe(str(recipe)), speech, None, None)
    best = tuning.tune(SearchSpace.of(str(recipe)), data, storage.format(tmp_path), 30)
    assert best.completed_trials + best.stopped_trials == 30
    assert best.stopped_trials >= 3
    assert 0.005 < best.values["stages.1.learning_rate"] < 0.04


def test_a_trial_is_judged_by_the_original_loss(recipe, speech):
    """At a negligible rate the weights stay put, so only a changed measure could change the score."""
    recipe.write_text(recipe.read_text().replace("0.01", "1e-12"))
    space = SearchSpace.of(str(recipe))
    original, changed = (space.recipe_with(drawn, 1) for drawn in ({}, {"stages.1.options.segment_seconds": 0.1}))
    data = open_training_data(original, speech, None, None)
    assert list(tuning._looks(changed, original, data)) == list(tuning._looks(original, original, data))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('"stages.0.learning_rate" = { low = 0.1, high = 0.2 }', "does not set"),
        ('"config.units" = { low = 1, high = 2 }', "does not set"),
        ("config.dense_units = { low = 1, high = 2 }", "in quotes"),
        ('"config.dense_units" = { low = 3, high = 2 }', "low"),
        ('"config.dense_units" = [1, 2]', "choices"),
    ],
)
def test_a_wrong_search_table_is_refused(recipe, line, message):
    recipe.write_text(f"{recipe.read_text()}\n[search]\n{line}")
    with pytest.raises(InputError, match=message):
        SearchSpace.of(str(recipe))


@pytest.mark.parametrize("name", shipped_recipes())
def test_each_shipped_recipe_can_be_searched(name):
    assert "stages.1.learning_rate" in SearchSpace.of(name).distributions


def test_another_file_is_not_taken_for_a_study(recipe, speech, capsys):
    before = recipe.read_bytes()
    assert main(["tune", str(recipe), "--data", str(speech), "--storage", str(recipe)]) == 1
    assert "is not a study" in capsys.readouterr().err
    assert recipe.read_bytes() == before
