"""Frame-level features from another program, such as openSMILE, as CSV or ARFF."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet.emotion.profile import BLOCK_SECONDS, Profile
from concealnet.errors import InputError

from .arff import read_arff
from .delimited import Row, read_table, write_table
from .labels import Doubles

FEATURE_SUFFIXES = (".csv", ".tsv", ".txt", ".arff")
_TIME_COLUMNS = ("frametime", "time", "start")
_OTHER_COLUMNS = frozenset({*_TIME_COLUMNS, "end", "name", "file", "frameindex", "instance_name", "class"})
_ROUNDING_SECONDS = 1e-6
_PANDAS_TIME = re.compile(r"0 days (\d+):(\d+):([\d.]+)")  # as openSMILE's Python package saves it


@dataclass(frozen=True, eq=False)
class FeatureBlocks:
    names: tuple[str, ...]
    values: Doubles  # [blocks, names]


def read_features(path: Path) -> FeatureBlocks:
    """The means of each block. A last block that is less than half full is left out."""
    columns = read_arff(path) if path.suffix.lower() == ".arff" else _read_columns(path)
    time_name = next((name for name in _TIME_COLUMNS if name in columns), None)
    names = tuple(name for name in columns if name not in _OTHER_COLUMNS)
    if time_name is None or not names:
        raise InputError(f"{path} needs a frameTime column, in seconds, and at least one feature")
    times, values = columns[time_name], np.column_stack([columns[name] for name in names])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise InputError(f"{path}: {names[column]} has no value at {times[row]:g} s")
    spacing, longest = np.diff(times, prepend=0), BLOCK_SECONDS + _ROUNDING_SECONDS
    if len(times) < 2 or not (spacing[0] >= 0 and (spacing[1:] > 0).all() and spacing.max() < longest):
        raise InputError(
            f"{path}: {time_name} must rise from 0 in steps of at most {BLOCK_SECONDS:g} s; "
            "it needs one recording's low-level descriptors, not functionals"
        )
    count = round((times[-1] + spacing[-1]) / BLOCK_SECONDS)
    edges = np.searchsorted(times, np.arange(count + 1) * BLOCK_SECONDS - _ROUNDING_SECONDS)
    starts, stops = np.minimum(edges[:-1], len(times) - 1), np.maximum(edges[1:], edges[:-1] + 1)
    means = [values[start:stop].mean(axis=0) for start, stop in zip(starts, stops, strict=True)]
    return FeatureBlocks(names, np.reshape(means, (count, len(names))))


def write_estimates(file: TextIO, profile: Profile, features: Path) -> None:
    """A profile's arousal and valence for a file of features, as CSV. Each time is the end of its block."""
    blocks = read_features(features)
    if missing := [name for name in profile.feature_names if name not in blocks.names]:
        raise InputError(f"{features} lacks features that the profile was fitted on: {', '.join(missing)[:200]}")
    estimates = profile.estimate(blocks.values[:, [blocks.names.index(name) for name in profile.feature_names]])
    times = np.arange(1, len(estimates) + 1) * BLOCK_SECONDS
    write_table(file, ("time", *DIMENSIONS), np.column_stack([times, estimates]).round(4).tolist())


def _read_columns(path: Path) -> dict[str, Doubles]:
    failures = []
    for time_name in _TIME_COLUMNS:
        try:
            rows = read_table(path, (time_name,))
        except InputError as error:
            failures.append(error)
            continue
        names = [name for row in rows[:1] for name in row.cells if name not in _OTHER_COLUMNS]
        columns = {name: np.array([row.number(name) for row in rows]) for name in names}
        return columns | {time_name: np.array([_seconds(row, time_name) for row in rows])}
    raise next((error for error in failures if "has no column" not in str(error)), failures[0])


def _seconds(row: Row, column: str) -> float:
    if clock := _PANDAS_TIME.fullmatch(row.cells[column]):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    return row.number(column)
