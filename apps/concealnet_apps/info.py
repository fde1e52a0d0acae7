"""What a model folder of any kind holds, and what runs it here. Needs numpy alone."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from concealnet.errors import ConcealNetError
from concealnet.loading import assemble
from concealnet.nn.backends import BACKENDS, open_engine, precisions_in
from concealnet.nn.folder import ModelFolder, open_folder

_LAYOUT_FIELDS = ("files", "entries", "graphs")  # described here in shorter form


def describe_model(model: str) -> dict[str, Any]:
    folder = open_folder(model)
    assemble(folder.manifest, open_engine(folder, "numpy"))  # A folder that cannot be used gets its error.
    return {
        "location": str(folder.location),
        "parameters": sum(math.prod(shape) for shape in folder.cell.weights.values()),
        "backends": {backend: _availability(folder, backend) for backend in BACKENDS},
        **{name: value for name, value in folder.manifest.items() if name not in _LAYOUT_FIELDS},
        "entries": {
            name: {"inputs": list(entry.inputs), "outputs": list(entry.outputs)}
            for name, entry in folder.cell.entries.items()
        },
        "graphs": {
            name: {fact: value for fact, value in graph.items() if fact != "files"}
            for name, graph in folder.manifest["graphs"].items()
        },
        "file_bytes": {name: len(content) for name, content in folder.files.items()},
    }


def format_description(description: Mapping[str, Any]) -> str:
    return "\n".join(_outline(description, ""))


def _availability(folder: ModelFolder, backend: str) -> str:
    try:
        open_engine(folder, backend)
    except ConcealNetError as error:
        return f"unavailable: {error}"
    return ", ".join(precisions_in(folder, backend))


def _outline(facts: Mapping[str, Any], indent: str) -> Iterator[str]:
    for name, value in facts.items():
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield f"{indent}{_inline(name)}:"
            yield from (f"{indent}  - {_inline(item)}" for item in value)
        elif isinstance(value, dict) and value:
            yield f"{indent}{_inline(name)}:"
            yield from _outline(value, indent + "  ")
        else:
            yield f"{indent}{_inline(name)}: {_inline(value)}"


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_inline(name)} {_inline(item)}" for name, item in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_inline, value)) or "none"
    text = str(value)
    return text if text.isprintable() else repr(text)  # A manifest from elsewhere must not steer the terminal.
