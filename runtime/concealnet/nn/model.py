"""What every kind of model has in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import ModelError
from .backends import Engine
from .backends.accelerator import Placement


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, and safe to share between threads. It pickles with its weights. Each kind adds `stream()`."""

    manifest: Mapping[str, Any] = field(repr=False)
    engine: Engine = field(repr=False)
    reopen: Callable[[], "Model"] | None = field(default=None, repr=False, kw_only=True)

    def __reduce__(self) -> tuple[Callable[[], "Model"], tuple[()]]:
        """Interpreters and libraries do not pickle, so the copy opens its own."""
        if self.reopen is None:
            raise ModelError("only a model from concealnet.load() can be pickled")
        return self.reopen, ()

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
