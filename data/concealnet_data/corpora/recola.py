"""Finds RECOLA's recordings and labels, in each layout in which it is handed out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet.errors import InputError

from ..audio.reading import find_audio
from ..tables.arff import read_arff
from ..tables.delimited import read_table
from ..tables.labels import Doubles, Labels, ordered_labels
from ..tables.numbers import read_numbers
from .corpus import SPLITS, split_speakers

SPLITS_FILE = "splits.csv"
_AVEC_SPLITS = {"train": "train", "dev": "valid", "devel": "valid", "test": "test"}
_BEST_FIRST = ("gold_standard", "cent", "")  # parts of the names of rating folders


def ratings_folder(root: Path) -> Path | None:
    """The folder whose `arousal` and `valence` folders are closest to a gold standard, if `root` has one."""
    found = sorted(path.parent for path in root.rglob(DIMENSIONS[0]) if (path.parent / DIMENSIONS[1]).is_dir())
    return next((folder for part in _BEST_FIRST for folder in found if part in folder.name.lower()), None)


def gold_standard(raters: Doubles) -> Doubles:
    """[time, raters] -> [time]. The evaluator-weighted mean: a rater's weight is their correlation with the rest.

    A rater whose rating never changes is left out, as it would flatten the result.
    """
    moving = raters[:, np.ptp(raters, axis=0) > 0]
    if moving.shape[1] < 2:
        return np.asarray((moving if moving.size else raters).mean(axis=1))
    agreement = np.maximum(np.corrcoef(moving.T).sum(axis=0) - 1, 0)
    return np.asarray(np.average(moving, axis=1, weights=agreement if agreement.any() else None))


def subjects(root: Path, ratings: Path) -> Iterator[tuple[Path, str, Labels]]:
    """The recording, split and labels of each subject who has labels and a split."""
    audio = {path.stem: path for path in find_audio(root)}
    files = [
        {path.stem: path for path in (ratings / name).glob("[!.]*") if path.suffix.lower() in (".csv", ".arff")}
        for name in DIMENSIONS
    ]
    for name, split in _splits(root, sorted(files[0].keys() | files[1].keys())).items():
        for what, found in zip(("recording", *(f"{d} labels" for d in DIMENSIONS)), (audio, *files), strict=True):
            if name not in found:
                raise InputError(f"{root} has no {what} of {name}; add the file, or list the others in {SPLITS_FILE}")
        (times, arousal), (valence_times, valence) = (_track(found[name]) for found in files)
        if times.shape != valence_times.shape or not np.allclose(times, valence_times, atol=1e-3):
            raise InputError(f"{files[0][name]} and {files[1][name]} have different times")
        yield audio[name], split, ordered_labels(files[0][name], times, np.column_stack([arousal, valence]))


def _splits(root: Path, names: list[str]) -> dict[str, str]:
    if (root / SPLITS_FILE).is_file():
        splits = {}
        for row in read_table(root / SPLITS_FILE, ("speaker", "split")):
            name, split = row.cells["speaker"], row.cells["split"].lower()
            name, split = (
                {known.lower(): known for known in names}.get(name.lower(), name),
                _AVEC_SPLITS.get(split, split),
            )
            if split not in SPLITS or name in splits:
                raise InputError(f"{root / SPLITS_FILE}, line {row.line}: list {name} once, as {', '.join(SPLITS)}")
            splits[name] = split
        return splits
    if all(name.partition("_")[0] in _AVEC_SPLITS for name in names):
        return {name: _AVEC_SPLITS[name.partition("_")[0]] for name in names}
    return split_speakers(names, ("valid", "test"))


def _track(path: Path) -> tuple[Doubles, Doubles]:
    """Times, and the gold standard of the columns that follow them."""
    is_arff = path.suffix.lower() == ".arff"
    table = np.column_stack(list(read_arff(path).values())) if is_arff else read_numbers(path).values
    if table.shape[1] < 2 or not np.isfinite(table).all():
        raise InputError(f"{path}: every row needs a time and at least one rating")
    return table[:, 0], gold_standard(table[:, 1:])
