"""Gaps as Audacity's labels: a line for each, with its start and end in seconds and a text."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from concealnet.errors import InputError

from .delimited import Row
from .numbers import read_leading_numbers
from .traces import LOST_NAMES, Spans, merged

_COLUMNS = ("start", "end")
_CHANNEL = re.compile(r"\bch(\d{1,4})\b")  # counted from 1; a label that names none is for all
_FREQUENCY_ROW = "\\"  # Audacity adds such a row below a label that was made in a spectrogram.
_OVERRUN_SECONDS = 0.1


def label_line(start: float, end: float, channels: Iterable[int] = ()) -> str:
    return f"{start:.6f}\t{end:.6f}\tconcealed" + "".join(f" ch{channel + 1}" for channel in channels) + "\n"


def read_labelled_gaps(path: Path, frames: int, sample_rate: int, channels: int) -> list[Spans] | None:
    """Each channel's gaps, or None if the file is a trace instead. Labels may overlap, and come in any order."""
    rows = read_leading_numbers(path, _COLUMNS, unless=LOST_NAMES)
    if rows is None or (rows and rows[0].cells["end"] in ("0", "1") and not _has_words(rows[0])):
        return None
    edges: list[list[tuple[int, int]]] = [[] for _ in range(channels)]
    for row in rows:
        if row.cells["start"] == _FREQUENCY_ROW:
            continue
        start, end, where = row.number("start"), row.number("end"), f"{path}, line {row.line}"
        if not 0 <= start <= end:
            raise InputError(f"{where}: a label must start at 0 s or later and then end, not run {start:g} to {end:g}")
        if end > frames / sample_rate + _OVERRUN_SECONDS:
            raise InputError(f"{where}: the label ends at {end:g} s, but the audio lasts {frames / sample_rate:.2f} s")
        if start == end:
            logging.getLogger(__name__).warning("%s: a point label marks no audio, so it is left out", where)
        for channel in map(int, _CHANNEL.findall(row.cells["text"]) or range(1, channels + 1)):
            if not 1 <= channel <= channels:
                raise InputError(f"{where}: the label is for ch{channel}, but the audio has ch1 to ch{channels}")
            edges[channel - 1].append((round(start * sample_rate), min(round(end * sample_rate), frames)))
    return [merged(np.array(spans, np.int64).reshape(-1, 2)) for spans in edges]


def _has_words(row: Row) -> bool:
    return any(map(str.isalpha, row.cells["text"]))
