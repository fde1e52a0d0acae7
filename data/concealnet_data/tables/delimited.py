"""Reads tables that have a header, which a title may precede, and writes tables that are safe in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TextIO

from concealnet.errors import InputError

from .sheets import Notation, Sheet, column_names, open_sheets

_FORMULA = re.compile(r"'*\s*[=+\-@]")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by lower-case column name, with underscores for spaces
    _notation: Notation = field(repr=False, compare=False)

    def number(self, column: str) -> float:
        """A cell as a finite number, written with a decimal point or a decimal comma."""
        return self._notation.number(self.cells[column], self.line)


def read_table(path: Path, required: tuple[str, ...]) -> list[Row]:
    """The rows below the header, which is the first row that names every `required` column."""
    return list(iterate_table(path, required))


def iterate_table(path: Path, required: tuple[str, ...], quoted: bool = True) -> Iterator[Row]:
    """Like `read_table`, a row at a time. Without `quoted`, quotation marks are plain text."""
    sheet, header_line, names = _find_header(open_sheets(path, quoted), required)
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"{path}, line {header_line}: more than one column is called {', '.join(twice)}")
    notation = Notation.of(sheet)
    for line, cells in sheet.records():
        if line <= header_line or column_names(cells) == names:  # Tables that were joined repeat their header.
            continue
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(names)} column names; "
                f"put quotation marks around a cell that holds {sheet.separator!r}"
            )
        cells += [""] * (len(names) - len(cells))
        yield Row(line, {name: _unguarded(cell) for name, cell in zip(names, cells, strict=False) if name}, notation)


def _find_header(sheets: Sequence[Sheet], required: tuple[str, ...]) -> tuple[Sheet, int, list[str]]:
    """Of the rows that name the required columns, the widest; a title may hold one of the names too."""
    rows = [(sheet, line, column_names(cells)) for sheet in sheets for line, cells in sheet.opening()]
    if not rows:
        raise InputError(f"{sheets[0].path} is empty")
    wanted = set(column_names(required))

    def fit(row: tuple[Sheet, int, list[str]]) -> tuple[int, bool, int]:
        sheet, _, names = row
        return len(wanted.intersection(names)), sheet.separator != " ", len(names)

    sheet, line, names = max(rows, key=fit)
    if missing := sorted(wanted.difference(names)):
        raise InputError(
            f"{sheet.path} has no column called {', '.join(missing)}; line {line} has {', '.join(names)[:200]}"
        )
    return sheet, line, names


def write_table(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes CSV. Text that a spreadsheet would run as a formula gets a leading ', which `read_table` takes off."""
    plain = csv.writer(file, lineterminator="\n")
    quoting = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        # csv may leave a carriage return bare, and what follows it would start a row.
        writer = quoting if any(isinstance(cell, str) and "\r" in cell for cell in row) else plain
        writer.writerow(map(_guarded, row))


def _guarded(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
