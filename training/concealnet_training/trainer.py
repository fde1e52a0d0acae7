"""Trains a recipe's stages in turn, and writes the model folder."""

import hashlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from concealnet.errors import ConcealNetError
from concealnet.loading import assemble
from concealnet.nn.backends import numpy_engine
from concealnet.nn.cell import Cell, Weights
from concealnet.nn.folder import MANIFEST_FILE, build_cell
from concealnet.nn.ops import Array
from concealnet_data.outputs import check_apart, check_folder_free, new_folder
from concealnet_data.progress import tqdm

from .checkpoint import CHECKPOINT_FILE, Checkpoint, load_checkpoint, run_folder_for, save_checkpoint
from .objective import Objective, Setup, TrainingData, build_objective
from .recipe import Recipe, Stage, described
from .replicas import Replicas
from .saving import as_stored, new_manifest, write_weights

_VALIDATION_BATCHES = 12
_WARM_UP_SHARE = 0.02
_OUTPUT_SCALE = 0.1
_STEPS_WORTH_COMPILING = 200


class DivergedError(ConcealNetError):
    """The loss is no longer a number."""


def train(
    recipe: Recipe, data: TrainingData, output: Path, force: bool = False, replicas: Replicas | None = None
) -> list[float]:
    """Resumes from the run folder's checkpoint if there is one. Returns each stage's best validation loss."""
    replicas = replicas or Replicas.single()
    check_folder_free(output, MANIFEST_FILE, force)
    check_apart(
        [output], [data.noise, data.rooms, data.neutral, data.music, *(clip.path for clip in data.corpus.clips)]
    )
    setups = stage_setups(recipe, data)
    objectives = [build_objective(setup) for setup in setups]
    shared = {"replicas": replicas.count} if replicas.count > 1 else {}

    def write_model(folder: Path, stages: int, weights: Weights, force: bool) -> None:
        training = {"recipe": described(replace(recipe, stages=recipe.stages[:stages])), "data": data.credits()}
        stored = as_stored(weights, recipe.int8_weights)
        with new_folder(folder, MANIFEST_FILE, force) as staged:
            write_weights(staged, new_manifest(recipe.cell, recipe.config, recipe.stream, training | shared), stored)

    run_folder, run = run_folder_for(output), {"recipe": described(recipe), "data": fingerprint(data), **shared}
    weights = initial_weights(setups[0].cell, recipe.seed)
    checkpoint = load_checkpoint(run_folder, run) or Checkpoint(weights, weights, {})
    replicas.check_same(repr([run, checkpoint.stage, checkpoint.step]))
    losses = []
    for index in range(checkpoint.stage, len(setups)):
        if index > checkpoint.stage:
            if replicas.is_chief:
                write_model(run_folder / f"stage-{index}", index, checkpoint.best, force=True)
            checkpoint = Checkpoint(checkpoint.best, checkpoint.best, {}, stage=index, release=checkpoint.release)
        name = str(run_folder / "logs" / f"{index + 1}-{setups[index].stage.objective}")
        logs = tf.summary.create_file_writer(name) if replicas.is_chief else None
        for checkpoint, scores in train_stage(setups[index], objectives[index], checkpoint, replicas):  # noqa: B020
            if logs:
                _log(logs, checkpoint.step, scores)
                save_checkpoint(run_folder, run, checkpoint)
        losses.append(checkpoint.best_loss)
    if replicas.is_chief:
        write_model(output, len(setups), checkpoint.best, force)
        (run_folder / CHECKPOINT_FILE).unlink()
    return losses


def stage_setups(recipe: Recipe, data: TrainingData) -> list[Setup]:
    """Wrong settings, or a corpus with nothing to validate on, fail here and not after hours."""
    cell = build_cell(recipe.cell, recipe.config)
    manifest = new_manifest(recipe.cell, recipe.config, recipe.stream, {})
    assemble(manifest, numpy_engine(cell, {}))
    data.corpus.split("valid")
    return [Setup(recipe, stage, cell, data) for stage in recipe.stages]


def _log(logs: Any, step: int, scores: dict[str, float]) -> None:
    with logs.as_default(step=step):
        for name, score in scores.items():
            tf.summary.scalar(f"loss/{name}", score)
    logs.flush()


def initial_weights(cell: Cell, seed: int) -> Weights:
    """Glorot's uniform matrices and zero vectors. Layers named `output` start small, to start near a plain answer."""
    rng = np.random.default_rng(seed)
    weights = {}
    for name, shape in cell.weights.items():
        limit = math.sqrt(6 / (math.prod(shape[:-1]) + shape[-1])) if len(shape) > 1 else 0
        scale = _OUTPUT_SCALE if name.endswith("output.kernel") else 1
        weights[name] = (rng.uniform(-limit, limit, shape) * scale).astype(np.float32)
    return weights


def learning_rate(stage: Stage, step: int, steps: int) -> float:
    rate = stage.learning_rate / (1 + stage.decay * step)
    if stage.anneal:
        rate *= min(1, (step + 1) / (steps * _WARM_UP_SHARE)) * math.cos(math.pi / 2 * step / steps) ** 2
    return rate


def _optimizer(stage: Stage) -> Any:
    shared = {"learning_rate": stage.learning_rate, "weight_decay": stage.weight_decay, "global_clipnorm": 1.0}
    if stage.muon:
        return keras.optimizers.Muon(ns_steps=5, exclude_embeddings=False, adam_weight_decay=None, **shared)
    return keras.optimizers.AdamW(**shared)


def fingerprint(data: TrainingData) -> list[Any]:
    listing = repr([(clip.path.name, clip.split, clip.seconds) for clip in data.corpus.clips])
    given = [name for name in ("neutral", "music") if getattr(data, name)]
    return [hashlib.sha256(listing.encode()).hexdigest(), data.noise is not None, data.rooms is not None, *given]


def stage_steps(setup: Setup, objective: Objective, replicas: Replicas) -> int:
    seconds = sum(clip.seconds for clip in setup.data.corpus.split("train"))
    return setup.stage.steps or setup.stage.epochs * math.ceil(seconds / objective.batch_seconds / replicas.count)


def train_stage(
    setup: Setup, objective: Objective, checkpoint: Checkpoint, replicas: Replicas, judge: Objective | None = None
) -> Iterator[tuple[Checkpoint, dict[str, float]]]:
    """Yields a checkpoint and the losses at each validation, which is by `judge` if there is one.

    Each batch is drawn from its own seed, so resuming changes nothing.
    """
    recipe, stage, steps = setup.recipe, setup.stage, stage_steps(setup, objective, replicas)
    variables = {name: tf.Variable(values) for name, values in checkpoint.weights.items()}
    optimizer = _optimizer(stage)
    optimizer.build(list(variables.values()))
    for index, values in checkpoint.optimizer.items():
        optimizer.variables[int(index)].assign(values)

    def draw(step: int, replica: int) -> tuple[list[Array], Array]:
        rng = np.random.default_rng([recipe.seed, checkpoint.stage, step * replicas.count + replica])
        return list(objective.batch("train", rng)), rng.integers(2**31, size=2)

    def loss_and_gradients(drawn: tuple[list[Array], Array]) -> tuple[Array, dict[str, Array]]:
        with tf.GradientTape() as tape:
            loss = objective.loss(variables, *drawn)
        gradients = tape.gradient(loss, variables)
        return loss, {name: tf.convert_to_tensor(one) for name, one in gradients.items() if one is not None}

    if objective.jit_compile and steps >= _STEPS_WORTH_COMPILING:
        loss_and_gradients = tf.function(loss_and_gradients, jit_compile=True)

    def update(drawn: Any, rate: Array) -> Array:
        optimizer.learning_rate.assign(rate)
        loss, gradients = replicas.mean(loss_and_gradients, drawn)
        optimizer.apply_gradients([(gradients[name], variables[name]) for name in variables if name in gradients])
        return loss

    traced_update, validation_loss = tf.function(update), _validation(judge or objective, variables, recipe, replicas)
    title = f"{checkpoint.stage + 1}/{len(recipe.stages)} {stage.objective}"
    recent: list[float] = []
    with tqdm(range(checkpoint.step, steps), title, steps, initial=checkpoint.step, mininterval=1) as progress:
        for step in progress:
            rate = np.array(learning_rate(stage, step, steps), np.float32)
            recent.append(float(traced_update(replicas.each(partial(draw, step)), rate)))
            if not math.isfinite(recent[-1]):
                raise DivergedError(f"training diverged at step {step} of {title}; lower the learning_rate")
            if (step + 1) % recipe.validate_every and step + 1 < steps:
                continue
            scores, recent = {"train": float(np.mean(recent)), "valid": validation_loss()}, []
            progress.set_postfix({name: f"{score:.4f}" for name, score in scores.items()})
            weights = {name: variable.numpy() for name, variable in variables.items()}
            if scores["valid"] < checkpoint.best_loss:
                checkpoint = replace(checkpoint, best=weights, best_loss=scores["valid"])
            moments = {str(index): variable.numpy() for index, variable in enumerate(optimizer.variables)}
            checkpoint = replace(checkpoint, weights=weights, optimizer=moments, step=step + 1)
            yield checkpoint, scores


def _validation(judge: Objective, variables: Weights, recipe: Recipe, replicas: Replicas) -> Callable[[], float]:
    """The replicas' mean, so that all of them keep the same best weights whatever their rounding."""
    rng = np.random.default_rng(recipe.seed)
    batches = [replicas.all(list(judge.batch("valid", rng))) for _ in range(_VALIDATION_BATCHES)]
    traced = tf.function(partial(replicas.mean, lambda batch: judge.loss(variables, batch, None)))
    return lambda: float(np.mean([float(traced(batch)) for batch in batches]))
