"""Reads Weka's ARFF, as openSMILE and the AVEC challenges write it."""

import csv
import shlex
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet.errors import InputError

_NUMERIC_TYPES = ("numeric", "real", "integer")


def read_arff(path: Path) -> dict[str, NDArray[np.float64]]:
    """The numeric attributes by lower-case name, with NaN for a missing value."""
    lines = enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1)
    content = ((number, line.strip()) for number, line in lines if line.strip() and line.lstrip()[0] != "%")
    names: list[str] = []
    numeric: list[int] = []
    rows = []
    number = 0
    try:
        for number, line in content:  # noqa: B007
            if line.lower() == "@data":
                break
            if line.lower().startswith("@attribute"):
                _, name, kind, *_ = shlex.split(line)
                numeric += [len(names)] * (kind.lower() in _NUMERIC_TYPES)
                names.append(name.lower())
        for number, line in content:  # noqa: B007
            cells = next(csv.reader([line], quotechar="'", skipinitialspace=True))
            if len(cells) != len(names):
                raise ValueError(f"{len(cells)} values for {len(names)} attributes")
            rows.append([np.nan if cells[index].strip() == "?" else float(cells[index]) for index in numeric])
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {number}: not valid ARFF: {error}") from None
    if not rows or not numeric:
        raise InputError(f"{path} holds no numbers below an @data line")
    return {names[index]: column for index, column in zip(numeric, np.array(rows).T, strict=True)}
