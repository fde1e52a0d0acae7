"""The files that `concealnet emotion` writes."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from concealnet.errors import InputError
from concealnet_data.outputs import check_apart, new_file

from .formats import write_csv, write_json
from .tracking import Track

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def check_plot_name(plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"{plot}: name the plot {', '.join(_PLOT_SUFFIXES)}")


@contextmanager
def written_tracks(
    table: Path | None, plot: Path | None, as_json: bool, inputs: Sequence[Path | None], force: bool
) -> Iterator[list[Track]]:
    """Fails now if the files cannot be written. Writes the tracks that the block adds; without `table`, to stdout."""
    if table and table.suffix.lower() not in ((".json",) if as_json else (".csv", ".json")):
        raise InputError(f"{table}: name the output {'.json' if as_json else '.csv or .json'}")
    check_plot_name(plot)
    if plot:
        from .plot import plot_tracks  # matplotlib is slow to import, and absent on 32-bit Arm.
    check_apart(filter(None, (table, plot)), inputs)
    with ExitStack() as files:
        staged_table, staged_plot = (path and files.enter_context(new_file(path, force)) for path in (table, plot))
        tracks: list[Track] = []
        yield tracks
        write = write_json if as_json or (table and table.suffix.lower() == ".json") else write_csv
        if staged_table:
            with staged_table.open("w", encoding="utf-8", errors="replace", newline="") as file:
                write(file, tracks)
        else:
            write(sys.stdout, tracks)
        if staged_plot:
            plot_tracks(staged_plot, tracks)
