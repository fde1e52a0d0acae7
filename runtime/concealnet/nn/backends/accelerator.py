"""What was asked of an accelerator, and what it took on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...errors import InputError


@dataclass(frozen=True)
class Accelerator:
    """`name` is a delegate's library on litert, and an execution provider on onnx."""

    backend: str
    name: str
    options: Mapping[str, str] = field(default_factory=dict)


class Placement(NamedTuple):
    """Where one graph's operators run."""

    accelerator: str
    accelerated: int
    on_cpu: int

    def __str__(self) -> str:
        return f"{self.accelerated} of {self.accelerated + self.on_cpu} operators on {self.accelerator}"


def chosen_accelerator(
    delegate: str | None = None, provider: str | None = None, options: Mapping[str, str] | None = None
) -> Accelerator | None:
    if delegate is not None and provider is not None:
        raise InputError("give a delegate (for litert) or a provider (for onnx), not both")
    if delegate is not None:
        return Accelerator("litert", str(delegate), dict(options or {}))
    if provider is not None:
        return Accelerator("onnx", provider, dict(options or {}))
    if options:
        raise InputError("accelerator options need a delegate or a provider")
    return None
