"""What every kind of model has in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .backends import Engine
from .backends.accelerator import Placement


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, and safe to share between threads. Each kind adds `stream()`."""

    manifest: Mapping[str, Any] = field(repr=False)
    engine: Engine = field(repr=False)

    @property
    def backend(self) -> str:
        return self.engine.backend

    @property
    def precision(self) -> str:
        return self.engine.precision

    @property
    def placement(self) -> Mapping[str, Placement]:
        """How many operators of each graph the accelerator runs. Empty without one."""
        return self.engine.placement
