"""CREMA-D (Cao et al. 2014): AudioWAV/ACTOR_SENTENCE_EMOTION_LEVEL.wav, and processedResults/tabulatedVotes.csv."""

import re
from collections.abc import Iterator
from pathlib import Path

from concealnet.errors import InputError

from ...tables.delimited import read_table
from . import Recording

TITLE = "CREMA-D"
_EMOTIONS = {"ANG": "anger", "DIS": "disgust", "FEA": "fear", "HAP": "happiness", "NEU": "neutral", "SAD": "sadness"}
_CLIP = re.compile(rf"(\d{{4}})_[A-Z]{{3}}_({'|'.join(_EMOTIONS)})_[A-Z]{{1,2}}")
_VOTES_FILE = "tabulatedVotes.csv"


def recordings(folder: Path) -> Iterator[Recording]:
    clips = [(path, name) for path in sorted(folder.rglob("*.wav")) if (name := _CLIP.fullmatch(path.stem))]
    if not clips:
        return
    table = next(folder.rglob(_VOTES_FILE), None)
    if table is None:
        raise InputError(f"{folder} has CREMA-D's audio but no {_VOTES_FILE}; name the folder that holds both")
    letters = {code[0].lower(): emotion for code, emotion in _EMOTIONS.items()}
    # Each clip has three rows: rated by its voice, its face, and both. The voice comes first.
    votes = {
        row.cells["filename"]: {f"votes_{emotion}": int(row.number(letter)) for letter, emotion in letters.items()}
        for row in reversed(read_table(table, ("filename", *letters)))
    }
    for path, name in clips:
        columns = {"language": "en", "labels": _EMOTIONS[name[2]], **votes.get(path.stem, {})}
        yield Recording(path, "cremad", "cremad" + name[1], "ODbL-1.0", columns=columns)
