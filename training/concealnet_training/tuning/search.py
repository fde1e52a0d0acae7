"""Searches a recipe's hyperparameters as BOHB does: TPE proposes, and Hyperband stops poor trials early."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from concealnet.errors import ConcealNetError, InputError

from ..checkpoint import Checkpoint
from ..objective import TrainingData, build_objective
from ..recipe import Recipe
from ..replicas import Replicas
from ..trainer import DivergedError, fingerprint, initial_weights, stage_setups, stage_steps, train_stage
from .search_space import SearchSpace

_STUDY = "concealnet"
_LOOKS = 9  # validations in each stage
_KEEP_ONE_IN = 3
_JOURNAL_OPENING = b'{"op_code"'


@dataclass(frozen=True)
class Best:
    loss: float
    values: dict[str, Any]
    recipe: dict[str, Any]  # the whole table, at the recipe's own length
    completed_trials: int
    stopped_trials: int


def tune(space: SearchSpace, data: TrainingData, storage: str, trials: int, steps: int | None = None) -> Best:
    """Goes on until `storage` holds `trials` that have ended, whichever workers ran them."""
    original = space.recipe_with({}, steps)
    stage_setups(original, data)
    study = _open_study(storage, space, data, steps)

    def count(state: TrialState) -> int:
        return len(study.get_trials(deepcopy=False, states=[state]))

    while count(TrialState.COMPLETE) + count(TrialState.PRUNED) < trials:
        trial = study.ask(space.distributions)
        try:
            study.tell(trial, _run_trial(trial, space.recipe_with(trial.params, steps), original, data))
        except (optuna.TrialPruned, DivergedError):
            study.tell(trial, state=TrialState.PRUNED)
        except BaseException:
            study.tell(trial, state=TrialState.FAIL)
            raise
    if not count(TrialState.COMPLETE):
        raise ConcealNetError("no trial ran to its end; search lower learning rates, or ask for more trials")
    drawn, counts = study.best_params, (count(TrialState.COMPLETE), count(TrialState.PRUNED))
    return Best(study.best_value, space.values(drawn), space.table_with(drawn), *counts)


def _open_study(storage: str, space: SearchSpace, data: TrainingData, steps: int | None) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(
            storage=storage if "://" in storage else _journal(Path(storage)),
            # Unseeded, or every worker would propose the same trials.
            sampler=optuna.samplers.TPESampler(multivariate=True, constant_liar=True),
            pruner=optuna.pruners.HyperbandPruner(1, _LOOKS * len(space.table["stages"]), _KEEP_ONE_IN),
            study_name=_STUDY,
            load_if_exists=True,
        )
    except (SQLAlchemyError, ImportError) as error:
        raise InputError(f"cannot open the study's database: {str(error).splitlines()[0]}") from None
    ranges = {path: optuna.distributions.distribution_to_json(one) for path, one in space.distributions.items()}
    subject = json.dumps([space.table, ranges, steps, fingerprint(data)], sort_keys=True)
    if study.user_attrs.get("subject", subject) != subject:
        raise InputError("the storage holds a search of another recipe, length or corpus; choose another")
    study.set_user_attr("subject", subject)
    return study


def _journal(path: Path) -> JournalStorage:
    """A file that workers append to under a lock, which works on network file systems too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        if file.read(len(_JOURNAL_OPENING)) not in (b"", _JOURNAL_OPENING):
            raise InputError(f"{path} exists and is not a study; choose another file")
    return JournalStorage(JournalFileBackend(str(path)))


def _run_trial(trial: optuna.Trial, recipe: Recipe, original: Recipe, data: TrainingData) -> float:
    loss = math.inf
    for look, loss in _looks(recipe, original, data):
        trial.report(loss, look)
        if look < _LOOKS * len(recipe.stages) and trial.should_prune():
            raise optuna.TrialPruned
    return loss


def _looks(recipe: Recipe, original: Recipe, data: TrainingData) -> Iterator[tuple[int, float]]:
    """The best validation loss after each ninth of each stage.

    The `original` recipe's objectives judge, so that no trial wins by changing what the loss measures.
    """
    setups, replicas = stage_setups(recipe, data), Replicas.single()
    weights = initial_weights(setups[0].cell, recipe.seed)
    for index, setup in enumerate(setups):
        objective = build_objective(setup)
        judge = build_objective(replace(setup, recipe=original, stage=original.stages[index]))
        steps = stage_steps(setup, objective, replicas)
        watched = replace(setup, recipe=replace(recipe, validate_every=math.ceil(steps / _LOOKS)))
        start = Checkpoint(weights, weights, {}, stage=index)
        for checkpoint, _ in train_stage(watched, objective, start, replicas, judge):
            weights = checkpoint.best
            yield index * _LOOKS + checkpoint.step * _LOOKS // steps, checkpoint.best_loss
