"""Chooses the speech that a benchmark scores, and makes calls of it."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.errors import InputError
from concealnet.rtp.codecs.g711 import decode_ulaw, encode_ulaw
from concealnet_data.audio.reading import read_mono, resample
from concealnet_data.corpora import recola
from concealnet_data.corpora.corpus import MANIFEST_FILE, Clip, open_corpus
from concealnet_data.corpora.ratings import RatedClip, open_rated_corpus
from concealnet_data.simulation.degrade import TELEPHONE_RATE, open_surroundings

from .call import Call, as_pcm
from .losses import Condition
from .metrics import MAX_SECONDS, MIN_SECONDS

MAX_MINUTES = 180
FULL_BAND_RATE = 48000
_SHORTEST_CLIP_SECONDS = 0.5
_open_surroundings = cache(open_surroundings)
Item = TypeVar("Item")
AnyClip = TypeVar("AnyClip", bound=Clip)


@dataclass(frozen=True)
class Passage:
    """A clip, or a piece of a long one, that every metric can score."""

    path: Path
    speaker: str
    start_seconds: float
    seconds: float

    @property
    def name(self) -> str:
        return f"{self.path.name} from {self.start_seconds:.1f} s" if self.start_seconds else self.path.name


def choose_passages(data: Path, split: str | None = None, count: int | None = None) -> list[Passage]:
    """By default the test split, or everything where there is none. `count` takes from each speaker in turn."""
    corpus = open_corpus(data)
    split = split or ("test" if any(clip.split == "test" for clip in corpus.clips) else "all")
    by_speaker = defaultdict(list)
    for clip in corpus.clips if split == "all" else corpus.split(split):
        pieces = math.ceil(clip.seconds / MAX_SECONDS) if clip.seconds >= MIN_SECONDS else 0
        for piece in range(pieces):
            seconds = clip.seconds / pieces
            by_speaker[clip.speaker].append(Passage(clip.path, clip.speaker, piece * seconds, seconds))
    if not by_speaker:
        raise InputError(f"{data} has no recording of {MIN_SECONDS} s or more to score")
    # A manifest is often sorted by corpus or by sex, so its first speakers would be no fair sample.
    return _in_turns(by_speaker[speaker] for speaker in sorted(by_speaker, key=_checksum))[:count]


def held_out_clips(data: Path, emotion_data: Path | None, minutes: float) -> tuple[list[Clip], list[RatedClip]]:
    """Whole clips to score audio on, and rated ones to score emotion on. A RECOLA tree serves for both."""
    if not 0 < minutes <= MAX_MINUTES:
        raise InputError(f"minutes must lie above 0, up to {MAX_MINUTES}, not {minutes:g}")
    is_recola = data.is_dir() and not (data / MANIFEST_FILE).is_file() and recola.ratings_folder(data)
    speech = _held_out(data, (open_rated_corpus if is_recola else open_corpus)(data).clips, minutes)
    emotion_data = emotion_data or (data if is_recola else None)
    if not emotion_data:
        return speech, []
    rated = [clip for clip in open_rated_corpus(emotion_data).clips if isinstance(clip, RatedClip)]
    return speech, _held_out(emotion_data, rated, minutes)


def _held_out(data: Path, clips: Sequence[AnyClip], minutes: float) -> list[AnyClip]:
    """From the test speakers, or where there are none, as in RECOLA, from the validation speakers."""
    split = next(name for name in ("test", "valid", "train") if any(clip.split == name for clip in clips))
    by_speaker = defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(clips)).tolist():
        if clips[index].split == split and clips[index].seconds >= _SHORTEST_CLIP_SECONDS:
            by_speaker[clips[index].speaker].append(clips[index])
    if not (turns := _in_turns(by_speaker.values())):
        raise InputError(f"{data} has no {split} recording of {_SHORTEST_CLIP_SECONDS} s or more to score")
    count = np.searchsorted(np.cumsum([clip.seconds for clip in turns]), minutes * 60) + 1
    return sorted(turns[:count], key=lambda clip: clip.speaker)


def _in_turns(by_speaker: Iterable[Sequence[Item]]) -> list[Item]:
    """Each speaker's first, then each speaker's second, and so on."""
    return [item for turn in zip_longest(*by_speaker) for item in turn if item]


@dataclass(frozen=True)
class Line:
    """Carries speech to the concealers. Noise is part of what was sent, and so of the reference."""

    narrow_band: bool = False  # 8 kHz G.711 mu-law
    noise: Path | None = None  # white noise otherwise
    seed: int = 0
    full_band: bool = False  # 48 kHz

    def __post_init__(self) -> None:
        if self.full_band and self.noise:
            raise InputError("noise recordings are read at 16 kHz, so full-band speech takes white noise alone")

    @property
    def sample_rate(self) -> int:
        return TELEPHONE_RATE if self.narrow_band else FULL_BAND_RATE if self.full_band else MODEL_RATE

    def call(self, passage: Passage, condition: Condition) -> Call:
        """Losses depend on the seed, the passage and the chain or trace, and not on what else is in the run."""
        audio = read_mono(passage.path, max(self.sample_rate, MODEL_RATE), passage.start_seconds, passage.seconds)
        seeds = [self.seed, _checksum(passage.speaker + passage.name)]
        if condition.snr_db is not None:
            surroundings = _open_surroundings(self.noise, None, "test")
            audio = surroundings.with_noise(audio, condition.snr_db, np.random.default_rng(seeds))
        if self.narrow_band:
            pcm = decode_ulaw(encode_ulaw(as_pcm(resample(audio, MODEL_RATE, TELEPHONE_RATE))))
        else:
            pcm = as_pcm(audio)
        return condition.call(pcm, self.sample_rate, np.random.default_rng([*seeds, _checksum(str(condition.loss))]))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
