"""What the trainer needs from one stage of a recipe."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from concealnet.errors import InputError
from concealnet.nn.cell import Cell, Weights
from concealnet.nn.folder import CELL_KINDS
from concealnet.nn.ops import Array
from concealnet_data.corpora.corpus import Corpus, open_corpus
from concealnet_data.corpora.ratings import open_rated_corpus

from .recipe import Recipe, Stage

# Each objective's module, which has `CELLS`, and `build(setup, **options) -> Objective`.
_OBJECTIVES = {
    "closed_loop": ".plc.closed_loop",
    "emotion": ".emotion.clip_objective",
    "emotion_calls": ".emotion.call_objective",
    "gaps": ".plc.gaps",
    "merge": ".plc.merge",
    "next_frame": ".plc.next_frame",
    "whole_gaps": ".plc.whole_gaps",
}


@dataclass(frozen=True)
class TrainingData:
    """`noise` and `rooms` are recordings for augmentation. An emotion model also learns from `neutral` and `music`."""

    corpus: Corpus
    noise: Path | None = None
    rooms: Path | None = None
    neutral: Path | None = None
    music: Path | None = None

    def credits(self) -> list[dict[str, str | float]]:
        corpora = [self.corpus, *map(open_corpus, filter(None, (self.neutral, self.music)))]
        return [credit for corpus in corpora for credit in corpus.credits()]


def open_training_data(
    recipe: Recipe,
    location: Path,
    noise: Path | None,
    rooms: Path | None,
    neutral: Path | None = None,
    music: Path | None = None,
) -> TrainingData:
    """An emotion model learns from the rated recordings alone, and credits only those."""
    if (neutral or music) and all(stage.objective != "emotion_calls" for stage in recipe.stages):
        raise InputError(f"recipe {recipe.name} has no use for neutral speech or music")
    opener = open_rated_corpus if CELL_KINDS.get(recipe.cell) == "emotion" else open_corpus
    return TrainingData(opener(location), noise, rooms, neutral, music)


@dataclass(frozen=True)
class Setup:
    recipe: Recipe
    stage: Stage
    cell: Cell
    data: TrainingData


@dataclass(frozen=True)
class Objective:
    """`batch(split, rng)` gives arrays of fixed shapes, and depends on nothing but its arguments.

    `loss(weights, batch, seed)` is traced by TensorFlow. `seed` is for stateless dropout, and None in validation.
    Only weights that the loss depends on are trained.
    """

    batch: Callable[[str, np.random.Generator], Sequence[Array]]
    loss: Callable[[Weights, Sequence[Array], Array | None], Array]
    batch_seconds: float  # of audio, which sets the length of an epoch
    jit_compile: bool = False  # XLA speeds up long chains of elementwise operations, and slows recurrent loops down


def build_objective(setup: Setup) -> Objective:
    name = setup.stage.objective
    if name not in _OBJECTIVES:
        raise InputError(f"recipe {setup.recipe.name}: unknown objective {name!r}; use one of {', '.join(_OBJECTIVES)}")
    module = importlib.import_module(_OBJECTIVES[name], __package__)
    if setup.recipe.cell not in module.CELLS:
        raise InputError(f"recipe {setup.recipe.name}: objective {name} trains only {', '.join(module.CELLS)} cells")
    try:
        objective: Objective = module.build(setup, **setup.stage.options)
    except TypeError as error:
        raise InputError(f"recipe {setup.recipe.name}: wrong options for objective {name}: {error}") from None
    return objective
