"""A corpus with arousal and valence: labelled over time, rated clip by clip, or voted on by listeners."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet.errors import InputError

from ..tables.delimited import Row, read_table
from ..tables.labels import Doubles, Labels, read_labels
from . import recola
from .corpus import MANIFEST_FILE, Clip, Corpus, corpus_of, duration_seconds, list_clips, listed_file

# (arousal, valence) from Russell and Mehrabian (1977).
EMOTION_POINTS = {
    "anger": (0.59, -0.51),
    "disgust": (0.35, -0.60),
    "fear": (0.60, -0.64),
    "happiness": (0.51, 0.81),
    "neutral": (0.0, 0.0),
    "sadness": (-0.27, -0.63),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class RatedClip(Clip):
    rating: Labels | Doubles  # over time, or (arousal, valence) of the whole clip
    vote_shares: Doubles | None = None  # in the order of EMOTION_POINTS

    __hash__ = object.__hash__  # A clip's columns cannot be hashed.


def open_rated_corpus(location: Path) -> Corpus:
    """The clips that have a rating, as `RatedClip`s. `location` is a RECOLA tree, or any corpus.

    A clip's labels are in the file that its manifest names under `annotations`, in the manifest's `arousal` and
    `valence` or `votes_<emotion>` columns, or else in a CSV file of its own name.
    """
    manifest = location / MANIFEST_FILE if location.is_dir() else location
    clips: list[RatedClip | None]
    if location.is_dir() and not manifest.is_file() and (ratings := recola.ratings_folder(location)):
        credit = {"corpus": "recola", "licence": "RECOLA's end user licence"}
        clips = [
            RatedClip(path, path.stem, split, duration_seconds(path), credit, rating=labels)
            for path, split, labels in recola.subjects(location, ratings)
        ]
    else:
        listed = list_clips(location)
        rows = {row.cells["path"]: row for row in read_table(manifest, ("path",))} if manifest.is_file() else {}
        clips = [_rated(clip, rows.get(clip.columns.get("path", "")), manifest) for clip in listed]
    rated = [clip for clip in clips if clip]
    if not rated:
        raise InputError(
            f"{location} has no emotion labels: give each recording a CSV file of the same name, with the columns "
            "time, arousal and valence"
        )
    if len(rated) < len(clips):
        logging.getLogger(__name__).warning("%d of %d recordings have no ratings", len(clips) - len(rated), len(clips))
    for clip in rated:
        if isinstance(clip.rating, Labels):
            clip.rating.check_fit(clip.seconds, clip.path)
    return corpus_of(location, rated)


def rated_clips(corpus: Corpus, split: str) -> list[RatedClip]:
    return [clip for clip in corpus.split(split) if isinstance(clip, RatedClip)]


def as_acted(clip: Clip) -> RatedClip | None:
    """Rates a clip by the emotion that its actor was asked for, which its `labels` column names."""
    point = EMOTION_POINTS.get(clip.columns.get("labels", "").lower())
    return RatedClip(**vars(clip), rating=np.array(point)) if point else None


def _rated(clip: Clip, row: Row | None, manifest: Path) -> RatedClip | None:
    rated = RatedClip(**vars(clip), rating=np.zeros(len(DIMENSIONS)))
    if row and row.cells.get("annotations"):
        return replace(rated, rating=read_labels(listed_file(manifest, row, "annotations")))
    if row and all(row.cells.get(name) for name in DIMENSIONS):
        rating = np.array([row.number(name) for name in DIMENSIONS])
        if np.abs(rating).max() > 1:
            raise InputError(f"{manifest}, line {row.line}: scale arousal and valence to lie from -1 to 1")
        return replace(rated, rating=rating)
    columns = [f"votes_{emotion}" for emotion in EMOTION_POINTS]
    votes = np.array([row.number(name) if row and row.cells.get(name) else 0 for name in columns])
    if votes.any():
        shares = votes / votes.sum()
        return replace(rated, rating=shares @ np.array(list(EMOTION_POINTS.values())), vote_shares=shares)
    beside = [path for suffix in (".csv", ".CSV") if (path := clip.path.with_suffix(suffix)).is_file()]
    return replace(rated, rating=read_labels(beside[0])) if beside else None
