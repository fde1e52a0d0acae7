import json
from dataclasses import asdict, replace

import numpy as np

from concealnet_training.checkpoint import Checkpoint, earlier_releases_recipe, load_checkpoint, save_checkpoint
from concealnet_training.recipe import load_recipe


def test_a_run_keeps_the_shipped_recipe_that_an_earlier_release_began_it_with(tmp_path):
    former = replace(load_recipe("default"), stages=load_recipe("default").stages[:1])
    run = {"recipe": asdict(former)}
    position = {"stage": 0, "step": 5, "best_loss": 1.0}
    np.savez(tmp_path / "checkpoint.npz", header=json.dumps({"version": 1, "run": run, "position": position}))
    for _ in range(2):  # It may be killed again.
        assert earlier_releases_recipe(tmp_path, "default") == former
        assert earlier_releases_recipe(tmp_path, "lstm") is None
        save_checkpoint(tmp_path, run, load_checkpoint(tmp_path, run))

    save_checkpoint(tmp_path, run, Checkpoint({}, {}, {}))
    assert earlier_releases_recipe(tmp_path, "default") is None
