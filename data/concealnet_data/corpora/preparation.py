"""From downloaded corpora to one manifest in which no speaker is in two splits. The audio stays where it is."""

import importlib
import os
import pkgutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from concealnet.errors import InputError

from ..outputs import new_file
from ..tables.delimited import write_table
from . import public
from .corpus import MANIFEST_FILE, SPLITS, split_speakers, usable_durations
from .public import Recording

_COLUMNS = ("path", "corpus", "speaker", "split", "seconds", "licence")


@dataclass(frozen=True)
class SplitSize:
    corpus: str
    split: str
    speakers: int
    clips: int
    minutes: float


@dataclass(frozen=True)
class Prepared:
    manifest: str
    splits: list[SplitSize]
    skipped: int


def prepare(folders: Sequence[Path], output: Path, force: bool = False) -> Prepared:
    """`output` is a .csv file, or the folder for a manifest.csv. Broken and silent files are left out."""
    manifest = output if output.suffix.lower() == ".csv" else output / MANIFEST_FILE
    if manifest != output and manifest.is_file() and not manifest.read_bytes().startswith(",".join(_COLUMNS).encode()):
        raise InputError(f"ConcealNet did not write {manifest}, so it will not be replaced; choose another place")
    with new_file(manifest, force) as staged:
        found = list({item.path: item for folder in folders for item in _recordings(folder)}.values())
        seconds = usable_durations([item.path for item in found])
        usable = [item for item in found if item.path in seconds]
        splits, base = _speaker_splits(usable), manifest.parent.resolve()
        extra = list(dict.fromkeys(name for item in usable for name in item.columns))
        rows = (
            (
                Path(os.path.relpath(item.path, base)).as_posix(),
                *(item.corpus, item.speaker, splits[item.speaker], round(seconds[item.path], 2), item.licence),
                *(item.columns.get(name, "") for name in extra),
            )
            for item in usable
        )
        with staged.open("w", encoding="utf-8", newline="") as file:
            write_table(file, (*_COLUMNS, *extra), rows)
    return Prepared(str(manifest), _sizes(usable, splits, seconds), len(found) - len(usable))


def _recordings(folder: Path) -> list[Recording]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; unpack the download first")
    modules = [importlib.import_module(f"{public.__name__}.{m.name}") for m in pkgutil.iter_modules(public.__path__)]
    if found := [item for module in modules for item in module.recordings(folder.resolve())]:
        return found
    raise InputError(
        f"{folder} holds none of {', '.join(module.TITLE for module in modules)}; "
        "any other folder of audio needs no preparing, and goes straight to --data"
    )


def _speaker_splits(recordings: Sequence[Recording]) -> dict[str, str]:
    """Keeps a corpus's own splits, and takes a held-out split that it lacks from its training speakers.

    A speaker in several splits goes to the last of train, valid and test. A corpus with no training speakers is split
    anew.
    """
    by_corpus: dict[str, dict[str, str]] = defaultdict(dict)
    for item in recordings:
        own = by_corpus[item.corpus]
        own[item.speaker] = max(own.get(item.speaker, "train"), item.split or "train", key=SPLITS.index)
    splits: dict[str, str] = {}
    for own in by_corpus.values():
        if "train" not in own.values():
            own = dict.fromkeys(own, "train")
        training = (speaker for speaker, split in own.items() if split == "train")
        splits |= own | split_speakers(training, [split for split in SPLITS if split not in own.values()])
    return splits


def _sizes(recordings: Sequence[Recording], splits: dict[str, str], seconds: dict[Path, float]) -> list[SplitSize]:
    groups = defaultdict(list)
    for item in recordings:
        groups[item.corpus, SPLITS.index(splits[item.speaker])].append(item)
    return [
        SplitSize(
            corpus,
            SPLITS[split],
            len({item.speaker for item in items}),
            len(items),
            round(sum(seconds[item.path] for item in items) / 60, 1),
        )
        for (corpus, split), items in sorted(groups.items())
    ]
