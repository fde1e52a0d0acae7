"""Arousal and valence over time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet.errors import InputError

from .delimited import read_table

Doubles = NDArray[np.float64]

LABEL_SECONDS = 0.04  # RECOLA's grid, onto which other labels are interpolated
MAX_GAP_SECONDS = 10.0  # between two labels; the audio in a longer gap counts as unlabelled
_OVERRUN_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Labels:
    source: Path
    times: Doubles  # [rows], in seconds, rising
    values: Doubles  # [rows, 2]: arousal and valence

    def check_fit(self, seconds: float, audio: Path) -> None:
        """Raises if these cannot be the labels of a recording of that length."""
        if self.times[-1] > seconds + _OVERRUN_SECONDS:
            raise InputError(
                f"{self.source} is misaligned with {audio.name}: its times run to {self.times[-1]:g}, but the "
                f"recording lasts {seconds:.1f} s; times must be in seconds from the start of that recording"
            )

    def blocks(self, block_seconds: float, count: int) -> Doubles:
        """[count, labels a block, 2], for the caller to pool. NaN where there are no labels."""
        size = round(block_seconds / LABEL_SECONDS)
        grid = np.arange(count * size) * (block_seconds / size)
        values = np.column_stack([np.interp(grid, self.times, column) for column in self.values.T])
        edges = np.concatenate([[-np.inf], self.times, [np.inf]])
        after = np.searchsorted(edges, grid)
        nearest = np.minimum(grid - edges[after - 1], edges[after] - grid)
        values[(edges[after] - edges[after - 1] > MAX_GAP_SECONDS) & (nearest > block_seconds)] = np.nan
        return values.reshape(count, size, len(DIMENSIONS))


def ordered_labels(source: Path, times: Doubles, values: Doubles) -> Labels:
    if len(times) < 2:
        raise InputError(f"{source} is too short: it needs at least two rows of labels")
    order = np.argsort(times, kind="stable")
    times, values = times[order], values[order]
    if times[0] < 0:
        raise InputError(f"{source}: time {times[0]:g} lies before the start of the recording")
    if len(repeated := times[1:][np.diff(times) == 0]):
        raise InputError(f"{source}: time {repeated[0]:g} is labelled more than once")
    return Labels(source, times, values)


def read_labels(path: Path) -> Labels:
    """A table with the columns time (seconds), arousal and valence (from -1 to 1)."""
    columns = ("time", *DIMENSIONS)
    rows = read_table(path, columns)
    table = np.array([[row.number(column) for column in columns] for row in rows]).reshape(-1, len(columns))
    for index, dimension in np.argwhere(np.abs(table[:, 1:]) > 1)[:1]:
        raise InputError(
            f"{path}, line {rows[index].line}: {DIMENSIONS[dimension]} is {table[index, dimension + 1]:g}; "
            "scale the labels to lie from -1 to 1"
        )
    return ordered_labels(path, table[:, 0], table[:, 1:])
