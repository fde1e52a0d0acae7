"""A corpus: recordings with their speakers and splits, from a manifest or from any folder of audio."""

import hashlib
import logging
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
import soundfile

from concealnet.errors import InputError

from ..audio.reading import AUDIO_SUFFIXES, find_audio, open_audio, stated_frames
from ..progress import tqdm
from ..tables.delimited import Row, read_table

MANIFEST_FILE = "manifest.csv"
SPLITS = ("train", "valid", "test")
HELD_OUT_SHARE = 0.1
_OTHER_NAMES_FOR_VALID = ("validation", "val", "dev")
_LEAST_HELD_OUT = 0.1  # of the median speaker's audio
_SILENT_PEAK = 1e-4
_PROBE_FRAMES = 4096
_NAMED_FAULTS = 10


@dataclass(frozen=True)
class Clip:
    path: Path
    speaker: str
    split: str
    seconds: float
    columns: Mapping[str, str] = field(default_factory=dict)  # the manifest's whole row


@dataclass(frozen=True)
class Corpus:
    location: Path
    clips: tuple[Clip, ...]

    def split(self, name: str) -> list[Clip]:
        if clips := [clip for clip in self.clips if clip.split == name]:
            return clips
        counts = Counter(split for _, split in {(clip.speaker, clip.split) for clip in self.clips})
        found = ", ".join(f"{split} has {counts[split]}" for split in SPLITS if counts[split])
        raise InputError(
            f"{self.location} has no recordings in its {name} split (of its speakers, {found}); a manifest's split "
            "column places them, and otherwise it takes two speakers, as subfolders or files, to make a valid split"
        )

    def credits(self, split: str = "train") -> list[dict[str, str | float]]:
        """Each source of a split, with its licence and size."""
        sources = defaultdict(list)
        for clip in self.split(split):
            sources[clip.columns.get("corpus") or "unnamed", clip.columns.get("licence") or "not stated"].append(clip)
        return [
            {"corpus": name, "licence": licence, "minutes": round(sum(clip.seconds for clip in clips) / 60, 1)}
            for (name, licence), clips in sorted(sources.items())
        ]


def open_corpus(location: Path) -> Corpus:
    """`location` is a manifest, a folder that has one, or any folder of audio."""
    return corpus_of(location, list_clips(location))


def list_clips(location: Path) -> list[Clip]:
    """A plain folder's speakers are its subfolders, or else its files, and its clips have no split yet."""
    manifest = location / MANIFEST_FILE if location.is_dir() else location
    if manifest.is_file():
        clips = _listed_clips(manifest)
    elif location.is_dir():
        clips = _found_clips(location)
    else:
        raise InputError(f"{location}: no such folder or manifest")
    if not clips:
        raise InputError(f"{location} holds no audio ({' '.join(sorted(AUDIO_SUFFIXES))})")
    return clips


def corpus_of(location: Path, clips: Sequence[Clip]) -> Corpus:
    """Without splits, a tenth of the speakers is held out for validation. Those with little audio are not."""
    if not any(clip.split for clip in clips):
        seconds: defaultdict[str, float] = defaultdict(float)
        for clip in clips:
            seconds[clip.speaker] += clip.seconds
        least = _LEAST_HELD_OUT * statistics.median(seconds.values())
        splits = split_speakers((speaker for speaker in seconds if seconds[speaker] >= least), ("valid",))
        clips = [replace(clip, split=splits.get(clip.speaker, "train")) for clip in clips]
    _check_splits(location, clips)
    return Corpus(location, tuple(clips))


def split_speakers(speakers: Iterable[str], held_out: Sequence[str]) -> dict[str, str]:
    """Gives each split in `held_out` a tenth of the speakers, picked by hash, and keeps at least one for training."""
    ordered = sorted(set(speakers), key=lambda speaker: hashlib.sha256(speaker.encode(errors="replace")).digest())
    share = max(1, round(len(ordered) * HELD_OUT_SHARE))
    names = [name for name in held_out for _ in range(share)][: len(ordered) - 1]
    return dict.fromkeys(ordered, "train") | dict(zip(ordered, names, strict=False))


def duration_seconds(path: Path) -> float:
    with open_audio(path) as file:
        return float(stated_frames(path, file) / file.samplerate)


def usable_durations(paths: Sequence[Path]) -> dict[Path, float]:
    """Seconds by path. Files that are broken, empty or silent are left out, with a warning."""
    seconds, faults = {}, []
    for path in tqdm(paths, "Reading", unit="clip", leave=False, delay=1, disable=None):
        try:
            seconds[path] = _usable_seconds(path)
        except InputError as error:
            faults.append(str(error))
    if faults and not seconds:
        raise InputError(f"none of the {len(paths)} recordings can be used; the first: {faults[0]}")
    if faults:
        named = "\n  ".join(faults[:_NAMED_FAULTS] + ["..."] * (len(faults) > _NAMED_FAULTS))
        logging.getLogger(__name__).warning("Left out %d of %d recordings:\n  %s", len(faults), len(paths), named)
    return seconds


def _usable_seconds(path: Path) -> float:
    with open_audio(path) as file:
        frames = stated_frames(path, file)
        if not any(np.abs(block).max() > _SILENT_PEAK for block in file.blocks(_PROBE_FRAMES, frames=frames)):
            raise InputError(f"{path} holds no sound")
        if file.format == "FLAC":
            # One that was cut off still states its whole length, and would fail only when its end is drawn.
            try:
                file.seek(frames - 1)
            except soundfile.LibsndfileError:
                raise InputError(f"{path} is cut off") from None
        return float(frames / file.samplerate)


def _found_clips(folder: Path) -> list[Clip]:
    seconds = usable_durations(find_audio(folder))
    parts = [path.relative_to(folder).parts for path in seconds]
    # Speakers are told apart at the first level of folders that has more than one name.
    depth = next((level for level, names in enumerate(zip(*parts, strict=False)) if len(set(names)) > 1), 0)
    return [Clip(path, names[depth], "", seconds[path]) for path, names in zip(seconds, parts, strict=True)]


def listed_file(manifest: Path, row: Row, column: str) -> Path:
    if not row.cells[column]:
        raise InputError(f"{manifest}, line {row.line}: {column} is empty")
    name = row.cells[column].replace("\\", "/")  # as written on Windows
    for spelling in (name, normalize("NFC", name), normalize("NFD", name)):  # macOS stores accents apart from letters.
        if (path := manifest.parent / spelling).is_file():
            return path
    raise InputError(f"{manifest}, line {row.line}: {manifest.parent / name} does not exist")


def _listed_clips(manifest: Path) -> list[Clip]:
    clips = []
    for row in read_table(manifest, required=("path",)):
        path = listed_file(manifest, row, "path")
        split = row.cells.get("split", "").lower()
        split = "valid" if split in _OTHER_NAMES_FOR_VALID else split
        clips.append(Clip(path, row.cells.get("speaker", ""), split, duration_seconds(path), row.cells))
    return [clip if clip.speaker else replace(clip, speaker=clip.columns["path"]) for clip in clips]


def _check_splits(location: Path, clips: Sequence[Clip]) -> None:
    seen: dict[str, str] = {}
    for clip in clips:
        if clip.split not in SPLITS:
            raise InputError(f"{location}: {clip.path.name} has split {clip.split!r}; use {', '.join(SPLITS)}")
        if seen.setdefault(clip.speaker, clip.split) != clip.split:
            raise InputError(f"{location}: speaker {clip.speaker} is in both {seen[clip.speaker]} and {clip.split}")
