"""LibriSpeech (Panayotov et al. 2015): SUBSET/SPEAKER/CHAPTER/SPEAKER-CHAPTER-UTTERANCE.flac."""

import re
from collections.abc import Iterator
from pathlib import Path

from . import Recording

TITLE = "LibriSpeech"
_UTTERANCE = re.compile(r"(\d+)-\d+-\d+\.flac")
_SPLITS = {"train": "train", "dev": "valid", "test": "test"}  # by the first word of a subset, as in dev-clean


def recordings(folder: Path) -> Iterator[Recording]:
    for path in sorted(folder.rglob("*.flac")):
        if utterance := _UTTERANCE.fullmatch(path.name):
            split = _SPLITS.get(path.parent.parent.parent.name.partition("-")[0], "")
            yield Recording(path, "librispeech", "ls" + utterance[1], "CC-BY-4.0", split, {"language": "en"})
