"""The clips that a run scores, and the calls made from them."""

import math
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.errors import InputError
from concealnet.rtp.codecs.g711 import decode_ulaw, encode_ulaw
from concealnet_data.audio.reading import read_mono, resample
from concealnet_data.corpora.corpus import open_corpus
from concealnet_data.simulation.degrade import TELEPHONE_RATE, open_surroundings

from ..call import Call, as_pcm
from ..conditions import Condition
from ..metrics import MAX_SECONDS, MIN_SECONDS

_open_surroundings = cache(open_surroundings)


@dataclass(frozen=True)
class Passage:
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
    turns = zip_longest(*(by_speaker[speaker] for speaker in sorted(by_speaker, key=_checksum)))
    return [passage for turn in turns for passage in turn if passage][:count]


@dataclass(frozen=True)
class Line:
    """Carries speech to the concealers. Noise is part of what was sent, and so of the reference."""

    narrow_band: bool = False  # 8 kHz G.711 mu-law
    noise: Path | None = None  # white noise otherwise
    seed: int = 0

    @property
    def sample_rate(self) -> int:
        return TELEPHONE_RATE if self.narrow_band else MODEL_RATE

    def call(self, passage: Passage, condition: Condition) -> Call:
        """Losses depend on the seed, the passage and the chain or trace, and not on what else is in the run."""
        audio = read_mono(passage.path, MODEL_RATE, passage.start_seconds, passage.seconds)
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
