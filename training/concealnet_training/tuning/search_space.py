"""The values of a recipe that tuning may change, from its `search` table."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from concealnet.errors import InputError

from ..recipe import Recipe, read_recipe, recipe_from

_RATE_SPAN = 10


@dataclass(frozen=True)
class SearchSpace:
    """Each distribution is named by its value's path in the recipe, such as `stages.1.learning_rate`."""

    source: str
    table: Mapping[str, Any]
    distributions: dict[str, BaseDistribution]

    @classmethod
    def of(cls, name_or_path: str) -> "SearchSpace":
        """Without a `search` table, each stage's learning rate is sought within a factor of ten."""
        table = read_recipe(name_or_path)
        rates = [stage.learning_rate for stage in recipe_from(table, name_or_path).stages]
        search = table.pop("search", None) or {
            f"stages.{number}.learning_rate": {"low": rate / _RATE_SPAN, "high": rate * _RATE_SPAN, "log": True}
            for number, rate in enumerate(rates, 1)
        }
        distributions = {}
        for path, values in search.items():
            try:
                holder, key = _place(table, path)
                holder[key]
            except (KeyError, IndexError, TypeError, ValueError):
                raise InputError(f"{name_or_path}: [search] names {path}, which the recipe does not set") from None
            try:
                distributions[path] = _distribution(**values)
            except (TypeError, ValueError) as error:
                raise InputError(
                    f'{name_or_path}: under [search], write "{path}", or a whole path in quotes, '
                    f"= {{ low = ..., high = ... }} or {{ choices = [...] }}: {error}"
                ) from None
        return cls(name_or_path, table, distributions)

    def values(self, drawn: Mapping[str, Any]) -> dict[str, Any]:
        """Optuna holds a choice as JSON, because it may be a list."""
        return {path: json.loads(value) if isinstance(value, str) else value for path, value in drawn.items()}

    def table_with(self, drawn: Mapping[str, Any]) -> dict[str, Any]:
        table = copy.deepcopy(dict(self.table))
        for path, value in self.values(drawn).items():
            holder, key = _place(table, path)
            holder[key] = value
        return table

    def recipe_with(self, drawn: Mapping[str, Any], steps: int | None) -> Recipe:
        return recipe_from(self.table_with(drawn), self.source, steps)


def _distribution(low: Any = None, high: Any = None, log: bool = False, choices: Any = None) -> BaseDistribution:
    if choices is not None:
        return CategoricalDistribution([json.dumps(choice) for choice in choices])
    if isinstance(low, int) and isinstance(high, int):
        return IntDistribution(low, high, log)
    return FloatDistribution(low, high, log)


def _place(table: Any, path: str) -> tuple[Any, Any]:
    """The table or list that holds a value, and its key there. Lists count from 1, as stages do."""
    step, _, rest = path.partition(".")
    key = range(len(table)).index(int(step) - 1) if isinstance(table, list) else step
    return _place(table[key], rest) if rest else (table, key)
