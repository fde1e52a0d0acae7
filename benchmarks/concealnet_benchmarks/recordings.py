"""A given amount of a corpus's held-out speech, from every speaker in turn."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import numpy as np

from concealnet.errors import InputError
from concealnet_data.corpora import recola
from concealnet_data.corpora.corpus import MANIFEST_FILE, Clip, open_corpus
from concealnet_data.corpora.ratings import RatedClip, open_rated_corpus

MAX_MINUTES = 180
_MIN_SECONDS = 0.5
AnyClip = TypeVar("AnyClip", bound=Clip)


def held_out_clips(data: Path, emotion_data: Path | None, minutes: float) -> tuple[list[Clip], list[RatedClip]]:
    """Clips to score audio on, and clips to score emotion on. A RECOLA tree serves for both."""
    is_recola = data.is_dir() and not (data / MANIFEST_FILE).is_file() and recola.ratings_folder(data)
    speech = _chosen(data, (open_rated_corpus if is_recola else open_corpus)(data).clips, minutes)
    emotion_data = emotion_data or (data if is_recola else None)
    if not emotion_data:
        return speech, []
    rated = [clip for clip in open_rated_corpus(emotion_data).clips if isinstance(clip, RatedClip)]
    return speech, _chosen(emotion_data, rated, minutes)


def _chosen(data: Path, clips: Sequence[AnyClip], minutes: float) -> list[AnyClip]:
    """From the test speakers, or where there are none, as in RECOLA, from the validation speakers."""
    if not 0 < minutes <= MAX_MINUTES:
        raise InputError(f"minutes must lie above 0, up to {MAX_MINUTES}, not {minutes:g}")
    split = next(name for name in ("test", "valid", "train") if any(clip.split == name for clip in clips))
    by_speaker = defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(clips)):
        if clips[index].split == split and clips[index].seconds >= _MIN_SECONDS:
            by_speaker[clips[index].speaker].append(clips[index])
    turns = [clip for turn in zip_longest(*by_speaker.values()) for clip in turn if clip]
    if not turns:
        raise InputError(f"{data} has no {split} recording of {_MIN_SECONDS} s or more to score")
    count = np.searchsorted(np.cumsum([clip.seconds for clip in turns]), minutes * 60) + 1
    return sorted(turns[:count], key=lambda clip: clip.speaker)
