"""Lets a killed training run go on where it was."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from concealnet import __version__
from concealnet.errors import InputError
from concealnet.nn.cell import Weights
from concealnet.nn.ops import Array
from concealnet_data.outputs import new_file

from .recipe import Recipe, recipe_from

CHECKPOINT_FILE = "checkpoint.npz"
CHECKPOINT_VERSION = 2
_FIRST_RELEASE = {"release": "0.1.0"}  # which version 1 leaves unsaid


@dataclass(frozen=True)
class Checkpoint:
    """`best` holds the weights with the stage's lowest validation loss so far."""

    weights: Weights
    best: Weights
    optimizer: Mapping[str, Array]
    stage: int = 0
    step: int = 0
    best_loss: float = float("inf")
    release: str = __version__  # that began the run


def run_folder_for(output: Path) -> Path:
    """Where the checkpoint, the TensorBoard logs and the model after each earlier stage go."""
    return output.resolve().with_name(output.resolve().name + ".run")


def save_checkpoint(run_folder: Path, run: Mapping[str, Any], checkpoint: Checkpoint) -> None:
    """`run` describes the recipe and the data, so that no other run resumes from this one."""
    position = {name: getattr(checkpoint, name) for name in ("stage", "step", "best_loss", "release")}
    arrays: dict[str, Any] = {"header": json.dumps({"version": CHECKPOINT_VERSION, "run": run, "position": position})}
    for group in ("weights", "best", "optimizer"):
        arrays |= {f"{group}/{name}": values for name, values in getattr(checkpoint, group).items()}
    with new_file(run_folder / CHECKPOINT_FILE, force=True) as path:
        np.savez(path, **arrays)


def load_checkpoint(run_folder: Path, run: Mapping[str, Any]) -> Checkpoint | None:
    path = run_folder / CHECKPOINT_FILE
    if not path.is_file():
        return None
    with np.load(path, allow_pickle=False) as archive:
        header = json.loads(archive["header"].item())
        if header["version"] > CHECKPOINT_VERSION:
            raise InputError(f"{path} was written by a newer release; upgrade concealnet")
        if header["run"] != json.loads(json.dumps(run)):
            raise InputError(f"{path} is from another recipe or other data; delete it, or choose another output")
        groups: dict[str, Any] = {
            group: {name.partition("/")[2]: archive[name] for name in archive.files if name.startswith(group + "/")}
            for group in ("weights", "best", "optimizer")
        }
    return Checkpoint(**groups, **_FIRST_RELEASE | header["position"])


def earlier_releases_recipe(run_folder: Path, name: str) -> Recipe | None:
    """The shipped recipe `name` as it was when an earlier release began this run, since it may have changed."""
    if not (run_folder / CHECKPOINT_FILE).is_file():
        return None
    with np.load(run_folder / CHECKPOINT_FILE, allow_pickle=False) as archive:
        header = json.loads(archive["header"].item())
    table = header["run"]["recipe"]
    if (_FIRST_RELEASE | header["position"])["release"] == __version__ or table.pop("name") != name:
        return None
    return recipe_from(table, name)
