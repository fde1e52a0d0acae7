"""A library's constant arrays. Each is stored once, even if it is only a stretch of another."""

from collections.abc import Iterator

import numpy as np

from concealnet.errors import ModelError
from concealnet.nn.ops import Array

from .expressions import literal

_C_TYPES = {"float32": "float", "int16": "int16_t", "int8": "int8_t"}
_LINE_VALUES = 32


class Tables:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._names: dict[tuple[str, bytes], str] = {}

    def name_of(self, values: Array) -> str:
        if not np.isfinite(values).all():
            raise ModelError("a constant of this model is NaN or infinite")
        return self._names.setdefault((values.dtype.name, values.tobytes()), f"table{len(self._names)}")

    def declarations(self) -> str:
        lines = []
        for dtype, _, name, host, offset in self._placed():
            if name == host:
                lines.append(f"extern INTERNAL const {_C_TYPES[dtype]} {self._prefix}_{name}[];")
            lines.append(f"#define {name} ({self._prefix}_{host} + {offset})")
        return "\n".join(lines)

    def definitions(self) -> str:
        return "\n".join(
            f"INTERNAL ALIGNED const {_C_TYPES[dtype]} {self._prefix}_{name}[] = {{\n{_listed(content, dtype)}\n}};"
            for dtype, content, name, host, _ in self._placed()
            if name == host
        )

    def _placed(self) -> Iterator[tuple[str, bytes, str, str, int]]:
        """Each table's type, content and name, with the table that holds it and where."""
        stored: list[tuple[str, bytes, str]] = []
        for (dtype, content), name in sorted(self._names.items(), key=lambda item: -len(item[0][1])):
            size = np.dtype(dtype).itemsize
            found = ((host, larger.find(content)) for kind, larger, host in stored if kind == dtype)
            host, start = next(((host, start) for host, start in found if start >= 0 and start % size == 0), (name, 0))
            if host == name:
                stored.append((dtype, content, name))
            yield dtype, content, name, host, start // size


def _listed(content: bytes, dtype: str) -> str:
    values = np.frombuffer(content, dtype).tolist()
    texts = [literal(value) if value else "0" for value in values] if dtype == "float32" else list(map(str, values))
    return ",\n".join(",".join(texts[start : start + _LINE_VALUES]) for start in range(0, len(texts), _LINE_VALUES))
