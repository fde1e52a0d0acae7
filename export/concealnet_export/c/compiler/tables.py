"""A library's constant arrays. They lie in one struct in order of first use, so a routine reads them as a stream."""

from typing import NamedTuple

import numpy as np

from concealnet.errors import ModelError
from concealnet.nn.ops import Array

from .expressions import literal

_C_TYPES = {"float32": "float", "int16": "int16_t", "int8": "int8_t"}
_LINE_VALUES = 32
_ALIGNMENT_BYTES = 64


class Table(NamedTuple):
    address: str  # as a C expression
    offset: int  # in bytes, from the struct's start


class _Member(NamedTuple):
    name: str
    offset: int
    dtype: str
    content: bytes


class Tables:
    def __init__(self, prefix: str) -> None:
        self.symbol = f"{prefix}_tables"
        self._members: list[_Member] = []
        self._bytes = 0

    def add(self, values: Array) -> Table:
        """Stores `values`, unless they are a stretch of an earlier table."""
        if not np.isfinite(values).all():
            raise ModelError("a constant of this model is NaN or infinite")
        dtype, content = values.dtype.name, values.tobytes()
        for name, offset, kind, stored in self._members:
            if kind == dtype and (start := stored.find(content)) >= 0 and start % values.itemsize == 0:
                return Table(f"(TABLES.{name} + {start // values.itemsize})", offset + start)
        self._members.append(member := _Member(f"table{len(self._members)}", self._bytes, dtype, content))
        self._bytes += -(-len(content) // _ALIGNMENT_BYTES) * _ALIGNMENT_BYTES
        return Table(f"TABLES.{member.name}", member.offset)

    def declaration(self) -> str:
        members = "".join(
            f"    ALIGNED {_C_TYPES[dtype]} {name}[{len(content) // np.dtype(dtype).itemsize}];\n"
            for name, _, dtype, content in self._members
        )
        return (
            f"/* Vectors may read past the last table. */\n"
            f"extern INTERNAL const struct Tables {{\n{members}    float spare[16];\n}} {self.symbol};\n"
            f"#define TABLES {self.symbol}\n"
        )

    def definition(self) -> str:
        members = "".join(f"{{\n{_listed(content, dtype)}\n}},\n" for _, _, dtype, content in self._members)
        return f"const struct Tables TABLES = {{{members}{{0}}}};\n"


def _listed(content: bytes, dtype: str) -> str:
    values = np.frombuffer(content, dtype).tolist()
    texts = [literal(value) if value else "0" for value in values] if dtype == "float32" else list(map(str, values))
    return ",\n".join(",".join(texts[start : start + _LINE_VALUES]) for start in range(0, len(texts), _LINE_VALUES))
