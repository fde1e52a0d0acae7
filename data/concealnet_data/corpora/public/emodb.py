"""EmoDB (Burkhardt et al. 2005): wav/SSTTTEV.wav, for speaker, text, emotion and version."""

import re
from collections.abc import Iterator
from pathlib import Path

from . import Recording

TITLE = "EmoDB"
_CLIP = re.compile(r"(\d\d)[ab]\d\d([WLEAFTN])[a-z]")
_EMOTIONS = {  # by the initials of their German names
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
}


def recordings(folder: Path) -> Iterator[Recording]:
    for path in sorted(folder.rglob("*.wav")):
        if name := _CLIP.fullmatch(path.stem):
            columns = {"language": "de", "labels": _EMOTIONS[name[2]]}
            yield Recording(path, "emodb", "emodb" + name[1], "CC0-1.0", columns=columns)
