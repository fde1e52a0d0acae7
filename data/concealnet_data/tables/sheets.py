"""Splits the text of any table that a user saves into cells, and reads their numbers.

Separators, encodings, line ends, blank rows and padding make no difference to what is read.
"""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from concealnet.errors import InputError

_SEPARATORS = "\t;|, "
_OPENING_ROWS = 60  # a header, or the first numbers, must come within these
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")

Record = tuple[int, list[str]]  # a line number, and the cells that start on it


@dataclass(frozen=True)
class Sheet:
    """A file's text, split by one separator."""

    path: Path
    utf8: bytes = field(repr=False)
    separator: str
    quoted: bool

    def records(self) -> Iterator[Record]:
        """Rows that are not blank, with their cells trimmed."""
        lines = io.TextIOWrapper(io.BytesIO(self.utf8), "utf-8-sig", newline="")
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.separator, quoting=quoting, skipinitialspace=True, strict=True)
        line = 1
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                if any(cells):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line}: check the quotation marks: {error}") from None

    def opening(self) -> list[Record]:
        """The first rows, as far as this separator can split them."""
        records: list[Record] = []
        with suppress(InputError):
            records.extend(islice(self.records(), _OPENING_ROWS))
        return records


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers."""

    path: Path
    decimal_comma: bool

    @classmethod
    def of(cls, sheet: Sheet) -> "Notation":
        cells = (cell for _, row in sheet.opening() for cell in row)
        return cls(sheet.path, any(_COMMA_NUMBER.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c) for c in cells))

    def number(self, text: str, line: int) -> float:
        doubtful = _MAYBE_THOUSANDS.fullmatch(text)
        if doubtful and (doubtful[1] == ",") != self.decimal_comma:
            raise InputError(
                f"{self.path}, line {line}: {text!r} may have a decimal mark or a thousands separator; "
                "write every number with the same decimal mark, and no thousands separator"
            )
        value = as_number(text)
        if value is None or not math.isfinite(value):
            raise InputError(
                f"{self.path}, line {line}: expected a number, not {repr(text[:40]) if text else 'a blank'}"
            )
        return value


def open_sheets(path: Path, quoted: bool) -> list[Sheet]:
    import charset_normalizer  # Commands that read no table start sooner without it.

    if not path.is_file():
        raise InputError(f"{path}: no such file")
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file; save it as CSV or plain text, in UTF-8")
    utf8 = str(text).encode()
    return [Sheet(path, utf8, separator, quoted) for separator in _SEPARATORS]


def column_names(cells: Iterable[str]) -> list[str]:
    return ["_".join(cell.lower().split()) for cell in cells]


def as_number(text: str) -> float | None:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-").replace(",", "."))
    except ValueError:
        return _TRUTH_VALUES.get(text.lower())
