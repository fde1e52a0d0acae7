"""Runs the parts of the speed benchmark, and prints them."""

from collections.abc import Sequence

from concealnet_data.progress import tqdm

from ..harness.tables import aligned, microseconds
from . import PART_NAMES, Size, Table
from .calls import crowd_table, receiver_table, stream_table
from .processes import command_table, start_up_table

_PARTS = dict(zip(PART_NAMES, (start_up_table, stream_table, receiver_table, crowd_table, command_table), strict=True))


def measure_speed(model: str, backend: str, size: Size, parts: Sequence[str]) -> dict[str, Table]:
    return {part: _PARTS[part](model, backend, size) for part in tqdm(parts, "Timing", leave=False, disable=None)}


def format_speed(tables: dict[str, Table]) -> str:
    def rows(part: str, table: Table) -> list[list[str]]:
        header = [part, *next(iter(table.values()))]
        return [header, *([row, *map(microseconds, figures.values())] for row, figures in table.items())]

    return "\n\n".join(aligned(rows(part, table)) for part, table in tables.items())
