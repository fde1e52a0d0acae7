"""The one reader for tables that users save, and the writer for tables that they will open in a spreadsheet.

Separators, encodings, line ends, blank rows, padding and a title above the header make no difference to what is read.
"""

import csv
import io
import math
import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise, repeat
from pathlib import Path
from typing import Literal, TextIO

import numpy as np
from numpy.typing import NDArray

from concealnet.errors import InputError

_SEPARATORS = "\t;|, "
_OPENING_ROWS = 60  # a header, or the first numbers, must come within these
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_NO_VALUE = re.compile(r"#[A-ZÁ/]+0?[!?]?|n/?a|NA|N/A|null|NULL|None|[-?]")  # as spreadsheets, R and SQL write it
_FORMULA = re.compile(r"'*\s*[=+\-@]")

Record = tuple[int, list[str]]  # a line number, and the cells that start on it


@dataclass(frozen=True)
class _Sheet:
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
class _Notation:
    """How one file writes its numbers."""

    path: Path
    decimal_comma: bool

    @classmethod
    def of(cls, sheet: _Sheet) -> "_Notation":
        cells = (cell for _, row in sheet.opening() for cell in row)
        return cls(sheet.path, any(_COMMA_NUMBER.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c) for c in cells))

    def number(self, text: str, line: int) -> float:
        doubtful = _MAYBE_THOUSANDS.fullmatch(text)
        if doubtful and (doubtful[1] == ",") != self.decimal_comma:
            raise InputError(
                f"{self.path}, line {line}: {text!r} may have a decimal mark or a thousands separator; "
                "write every number with the same decimal mark, and no thousands separator"
            )
        value = _as_number(text)
        if value is None or not math.isfinite(value):
            raise InputError(
                f"{self.path}, line {line}: expected a number, not {repr(text[:40]) if text else 'a blank'}"
            )
        return value


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by lower-case column name, with underscores for spaces
    _notation: _Notation = field(repr=False, compare=False)

    def number(self, column: str) -> float:
        """A cell as a finite number, written with a decimal point or a decimal comma."""
        return self._notation.number(self.cells[column], self.line)


@dataclass(frozen=True)
class Numbers:
    header: tuple[str, ...]  # the row just above the numbers, named as in `Row.cells`; empty if there is none
    values: NDArray[np.float64]  # [rows, columns]
    lines: NDArray[np.int64]  # [rows]
    blank_lines: NDArray[np.int64]  # between the header and the last row


def read_table(path: Path, required: tuple[str, ...]) -> list[Row]:
    """The rows below the header, which is the first row that names every `required` column."""
    return list(iterate_table(path, required))


def iterate_table(path: Path, required: tuple[str, ...], quoted: bool = True) -> Iterator[Row]:
    """Like `read_table`, a row at a time. Without `quoted`, quotation marks are plain text."""
    sheet, header_line, names = _find_header(_sheets(path, quoted), required)
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"{path}, line {header_line}: more than one column is called {', '.join(twice)}")
    notation = _Notation.of(sheet)
    for line, cells in sheet.records():
        if line <= header_line or _names(cells) == names:  # Tables that were joined repeat their header.
            continue
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(names)} column names; "
                f"put quotation marks around a cell that holds {sheet.separator!r}"
            )
        cells += [""] * (len(names) - len(cells))
        yield Row(line, {name: _unguarded(cell) for name, cell in zip(names, cells, strict=False) if name}, notation)


def read_numbers(path: Path, only: Collection[str] = ()) -> Numbers:
    """A file of numbers that need not have a header. TRUE and FALSE count as 1 and 0, and "# " starts a comment.

    If a header names one of `only`, that column alone is read, and the others may hold anything.
    A lone column of decimal commas with no header reads as two columns, so check their count.
    """
    sheets = _sheets(path, quoted=True)
    named = _find_column(sheets, only)
    sheet, header_line, header, column = named or (max(sheets, key=_numeric_fit), 0, [], None)
    notation = _Notation.of(sheet)
    values, lines, comments, width = array("d"), array("q"), array("q"), 0
    for line, padded in sheet.records():
        cells = [cell for cell in padded if cell]
        if line <= header_line or _is_comment(cells):
            comments.append(line)
            continue
        if column is not None:
            cells = padded[column : column + 1] or [""]
        elif not width and _as_number(cells[0]) is None and not _NO_VALUE.fullmatch(cells[0]):
            header, header_line = cells, line
            continue
        elif not width and len(header) == len(cells) <= 2 * sum(_as_number(cell) is not None for cell in header):
            notation.number(header[0], header_line)  # Raises: that was no header, but numbers with a faulty first one.
        row = [notation.number(cell, line) for cell in cells]
        width = width or len(row)
        if len(row) != width:
            raise InputError(f"{path}, line {line}: {len(row)} values, where line {lines[0]} has {width}")
        values.extend(row)
        lines.append(line)
    if not width:
        raise InputError(f"{path} holds no row that starts with a number")
    blank_lines = np.setdiff1d(np.arange(header_line + 1, lines[-1]), lines + comments, assume_unique=True)
    return Numbers(tuple(_names(header)), np.asarray(values).reshape(-1, width), np.asarray(lines), blank_lines)


def read_leading_numbers(path: Path, names: tuple[str, ...], unless: Collection[str] = ()) -> list[Row] | None:
    """Rows that start with a number for each of `names`, and may go on with free "text". They need no header.

    None if no row starts so, or if a header names one of `unless`.
    """

    def leading_lines(sheet: _Sheet) -> list[int]:
        starts = ((line, cells[: len(names)]) for line, cells in sheet.opening())
        return [line for line, cells in starts if sum(_as_number(cell) is not None for cell in cells) == len(names)]

    quoted = _sheets(path, quoted=True)
    sheet = max([*(replace(one, quoted=False) for one in quoted), *quoted], key=lambda one: len(leading_lines(one)))
    if _find_column(quoted, unless) or not leading_lines(sheet):
        return None if sheet.opening() else []
    notation, rows = _Notation.of(sheet), list[Row]()
    for line, cells in sheet.records():
        is_title = not rows and not any(_as_number(cell) is not None for cell in cells[: len(names)])
        if not is_title and not _is_comment(cells):
            leading = dict(zip(names, chain(cells, repeat("")), strict=False))
            rows.append(Row(line, leading | {"text": " ".join(cells[len(names) :])}, notation))
    return rows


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


def _sheets(path: Path, quoted: bool) -> list[_Sheet]:
    import charset_normalizer  # Commands that read no table start sooner without it.

    if not path.is_file():
        raise InputError(f"{path}: no such file")
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file; save it as CSV or plain text, in UTF-8")
    utf8 = str(text).encode()
    return [_Sheet(path, utf8, separator, quoted) for separator in _SEPARATORS]


def _names(cells: Iterable[str]) -> list[str]:
    return ["_".join(cell.lower().split()) for cell in cells]


def _find_header(sheets: Sequence[_Sheet], required: tuple[str, ...]) -> tuple[_Sheet, int, list[str]]:
    """Of the rows that name the required columns, the widest; a title may hold one of the names too."""
    rows = [(sheet, line, _names(cells)) for sheet in sheets for line, cells in sheet.opening()]
    if not rows:
        raise InputError(f"{sheets[0].path} is empty")
    wanted = set(_names(required))

    def fit(row: tuple[_Sheet, int, list[str]]) -> tuple[int, bool, int]:
        sheet, _, names = row
        return len(wanted.intersection(names)), sheet.separator != " ", len(names)

    sheet, line, names = max(rows, key=fit)
    if missing := sorted(wanted.difference(names)):
        raise InputError(
            f"{sheet.path} has no column called {', '.join(missing)}; line {line} has {', '.join(names)[:200]}"
        )
    return sheet, line, names


def _find_column(sheets: Sequence[_Sheet], wanted: Collection[str]) -> tuple[_Sheet, int, list[str], int] | None:
    """The sheet, line, name and index of a column that has a `wanted` name, if any has."""
    found = []
    for sheet in sheets if wanted else ():
        rows = [(line, cells) for line, cells in sheet.opening() if not _is_comment(cells)]
        for (line, cells), (_, below) in pairwise(rows):
            if _as_number(cells[0]) is not None:
                break
            unnamed = max(len(below) - len(cells), 0) * bool(below[-1])  # An index column often has no name.
            for index, name in enumerate(_names(cells), unnamed):
                is_title = len(below) < len(cells) if sheet.separator == " " else name in _names(below)
                if name in wanted and not is_title:
                    fit = len(below) == len(cells), sheet.separator != " ", len(cells), line
                    found.append((fit, (sheet, line, [name], index)))
    return max(found, key=lambda one: one[0])[1] if found else None


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].partition(" ")[0] == "#"  # Without the space, it may be a spreadsheet's #N/A.


def _as_number(text: str) -> float | None:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-").replace(",", "."))
    except ValueError:
        return _TRUTH_VALUES.get(text.lower())


def _numeric_fit(sheet: _Sheet) -> tuple[int, bool, int]:
    """How well a separator suits a file of numbers: its numeric rows, whether the header agrees, and its columns."""
    padded = [cells for _, cells in sheet.opening()]
    rows = [[cell for cell in cells if cell] for cells in padded]
    numeric = [index for index, row in enumerate(rows) if all(_as_number(cell) is not None for cell in row)]
    if not numeric:
        return 0, False, 0
    first, width = numeric[0], len(rows[numeric[0]])
    return len(numeric), first > 0 and width in (len(rows[first - 1]), len(padded[first - 1])), width
