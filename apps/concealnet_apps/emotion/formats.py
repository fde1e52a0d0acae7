"""Readings as CSV and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import fields
from typing import TextIO

from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet.emotion.model import mean_of_speech
from concealnet.emotion.tracker import Reading
from concealnet_data.tables.delimited import write_table

from .tracking import Track

COLUMNS = tuple(field.name for field in fields(Reading))
_DECIMALS = 4


def cells(reading: Reading) -> list[float]:
    """In the order of COLUMNS, with 1 for speech."""
    return [round(getattr(reading, name), _DECIMALS) for name in COLUMNS]


def as_json(reading: Reading) -> dict[str, float]:
    return {**dict(zip(COLUMNS, cells(reading), strict=True)), "speech": reading.speech}


def write_csv(file: TextIO, tracks: Sequence[Track]) -> None:
    rows = (
        [*cells(reading), track.channel, track.source, track.stream] for track in tracks for reading in track.readings
    )
    write_table(file, (*COLUMNS, "channel", "source", "stream"), rows)


def write_json(file: TextIO, tracks: Sequence[Track]) -> None:
    def described(track: Track) -> dict[str, object]:
        mean = mean_of_speech(track.readings)
        return {
            "source": track.source,
            "stream": track.stream or None,
            "channel": track.channel,
            "mean_of_speech": mean and {name: round(x, _DECIMALS) for name, x in zip(DIMENSIONS, mean, strict=True)},
            "readings": list(map(as_json, track.readings)),
        }

    print(json.dumps({"tracks": list(map(described, tracks))}), file=file)
