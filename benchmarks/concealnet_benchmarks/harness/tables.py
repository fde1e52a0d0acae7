"""Results as plain text."""

from collections.abc import Sequence


def figure(value: float | None, decimals: int = 0, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}.{decimals}f}"


def microseconds(value: float | None) -> str:
    return figure(value, 1 if value is not None and value < 100 else 0)


def aligned(rows: Sequence[Sequence[str]], labels: int = 1) -> str:
    """A table whose first `labels` columns are set left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < labels else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
