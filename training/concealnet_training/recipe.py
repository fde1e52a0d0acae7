"""A recipe: which cell to train, and in which stages. Recipes are TOML files."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from concealnet.errors import InputError

_SHIPPED = resources.files(__package__) / "recipes"


@dataclass(frozen=True)
class Stage:
    """`objective` names one of those in objective.py, which is given `options`."""

    objective: str
    batch_size: int
    learning_rate: float
    steps: int = 0
    epochs: int = 0  # instead of steps: passes over the training split
    decay: float = 0.0  # the rate is divided by 1 + decay * step
    anneal: bool = False  # the rate warms up, then falls to zero along a cosine
    weight_decay: float = 0.0
    muon: bool = False  # matrices are updated by Muon, not by AdamW
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (self.steps > 0) == (self.epochs > 0):
            raise ValueError("a stage needs either steps or epochs")
        if self.batch_size < 1 or self.learning_rate <= 0:
            raise ValueError("batch_size and learning_rate must be above zero")


@dataclass(frozen=True)
class Recipe:
    name: str
    cell: str
    config: Mapping[str, Any]
    stages: tuple[Stage, ...]
    stream: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    validate_every: int = 500
    int8_weights: bool = False  # matrices are stored as the C library rounds them, so that numpy agrees with it


def described(recipe: Recipe) -> dict[str, Any]:
    """For a manifest or a checkpoint. The key that format 1 lacks stands only where set, so those still match."""
    return {key: value for key, value in asdict(recipe).items() if value or key != "int8_weights"}


def shipped_recipes() -> list[str]:
    return sorted(Path(file.name).stem for file in _SHIPPED.iterdir() if file.name.endswith(".toml"))


def load_recipe(name_or_path: str, steps: int | None = None) -> Recipe:
    """`steps` replaces the length of every stage."""
    return recipe_from(read_recipe(name_or_path), name_or_path, steps)


def read_recipe(name_or_path: str) -> dict[str, Any]:
    file = _SHIPPED / f"{name_or_path}.toml" if name_or_path in shipped_recipes() else Path(name_or_path)
    if not file.is_file():
        raise InputError(f"{name_or_path} is neither a recipe file nor one of {', '.join(shipped_recipes())}")
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{name_or_path} is not a valid recipe: {error}") from None


def recipe_from(table: Mapping[str, Any], name_or_path: str, steps: int | None = None) -> Recipe:
    """The table `search` is for tuning alone."""
    if steps is not None and steps < 1:
        raise InputError(f"training needs at least one step, not {steps}")
    length = {"steps": steps, "epochs": 0} if steps else {}
    try:
        stages = tuple(Stage(**stage | length) for stage in table.get("stages", ()))
        if not stages:
            raise ValueError("it has no [[stages]]")
        rest = {key: value for key, value in table.items() if key not in ("stages", "search")}
        return Recipe(name=Path(name_or_path).stem, stages=stages, **rest)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name_or_path} is not a valid recipe: {str(error).replace('.__init__()', '')}") from None
