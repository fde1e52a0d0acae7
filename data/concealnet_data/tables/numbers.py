"""Reads tables of numbers that need no header, such as traces and Audacity's labels."""

import re
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet.errors import InputError

from .delimited import Row
from .sheets import Notation, Sheet, as_number, column_names, open_sheets

_NO_VALUE = re.compile(r"#[A-ZÁ/]+0?[!?]?|n/?a|NA|N/A|null|NULL|None|[-?]")  # as spreadsheets, R and SQL write it


@dataclass(frozen=True)
class Numbers:
    header: tuple[str, ...]  # the row just above the numbers, named as in `Row.cells`; empty if there is none
    values: NDArray[np.float64]  # [rows, columns]
    lines: NDArray[np.int64]  # [rows]
    blank_lines: NDArray[np.int64]  # between the header and the last row


def read_numbers(path: Path, only: Collection[str] = ()) -> Numbers:
    """A file of numbers that need not have a header. TRUE and FALSE count as 1 and 0, and "# " starts a comment.

    If a header names one of `only`, that column alone is read, and the others may hold anything.
    A lone column of decimal commas with no header reads as two columns, so check their count.
    """
    sheets = open_sheets(path, quoted=True)
    named = _find_column(sheets, only)
    sheet, header_line, header, column = named or (max(sheets, key=_numeric_fit), 0, [], None)
    notation = Notation.of(sheet)
    values, lines, comments, width = array("d"), array("q"), array("q"), 0
    for line, padded in sheet.records():
        cells = [cell for cell in padded if cell]
        if line <= header_line or _is_comment(cells):
            comments.append(line)
            continue
        if column is not None:
            cells = padded[column : column + 1] or [""]
        elif not width and as_number(cells[0]) is None and not _NO_VALUE.fullmatch(cells[0]):
            header, header_line = cells, line
            continue
        elif not width and len(header) == len(cells) <= 2 * sum(as_number(cell) is not None for cell in header):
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
    return Numbers(tuple(column_names(header)), np.asarray(values).reshape(-1, width), np.asarray(lines), blank_lines)


def read_leading_numbers(path: Path, names: tuple[str, ...], unless: Collection[str] = ()) -> list[Row] | None:
    """Rows that start with a number for each of `names`, and may go on with free "text". They need no header.

    None if no row starts so, or if a header names one of `unless`.
    """

    def leading_lines(sheet: Sheet) -> list[int]:
        starts = ((line, cells[: len(names)]) for line, cells in sheet.opening())
        return [line for line, cells in starts if sum(as_number(cell) is not None for cell in cells) == len(names)]

    quoted = open_sheets(path, quoted=True)
    sheet = max([*(replace(one, quoted=False) for one in quoted), *quoted], key=lambda one: len(leading_lines(one)))
    if _find_column(quoted, unless) or not leading_lines(sheet):
        return None if sheet.opening() else []
    notation, rows = Notation.of(sheet), list[Row]()
    for line, cells in sheet.records():
        is_title = not rows and not any(as_number(cell) is not None for cell in cells[: len(names)])
        if not is_title and not _is_comment(cells):
            leading = dict(zip(names, chain(cells, repeat("")), strict=False))
            rows.append(Row(line, leading | {"text": " ".join(cells[len(names) :])}, notation))
    return rows


def _find_column(sheets: Sequence[Sheet], wanted: Collection[str]) -> tuple[Sheet, int, list[str], int] | None:
    """The sheet, line, name and index of a column that has a `wanted` name, if any has."""
    found = []
    for sheet in sheets if wanted else ():
        rows = [(line, cells) for line, cells in sheet.opening() if not _is_comment(cells)]
        for (line, cells), (_, below) in pairwise(rows):
            if as_number(cells[0]) is not None:
                break
            unnamed = max(len(below) - len(cells), 0) * bool(below[-1])  # An index column often has no name.
            for index, name in enumerate(column_names(cells), unnamed):
                is_title = len(below) < len(cells) if sheet.separator == " " else name in column_names(below)
                if name in wanted and not is_title:
                    fit = len(below) == len(cells), sheet.separator != " ", len(cells), line
                    found.append((fit, (sheet, line, [name], index)))
    return max(found, key=lambda one: one[0])[1] if found else None


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].partition(" ")[0] == "#"  # Without the space, it may be a spreadsheet's #N/A.


def _numeric_fit(sheet: Sheet) -> tuple[int, bool, int]:
    """How well a separator suits a file of numbers: its numeric rows, whether the header agrees, and its columns."""
    padded = [cells for _, cells in sheet.opening()]
    rows = [[cell for cell in cells if cell] for cells in padded]
    numeric = [index for index, row in enumerate(rows) if all(as_number(cell) is not None for cell in row)]
    if not numeric:
        return 0, False, 0
    first, width = numeric[0], len(rows[numeric[0]])
    return len(numeric), first > 0 and width in (len(rows[first - 1]), len(padded[first - 1])), width
