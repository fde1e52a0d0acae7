"""Simulated rooms, noise and telephone lines."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import MODEL_RATE, as_float32, store_as_pcm
from concealnet.plc.predictors import level_of
from concealnet.rtp.codecs.g711 import decode_ulaw, encode_ulaw

from ..audio.reading import read_mono, resample
from ..corpora.corpus import MANIFEST_FILE, Clip, open_corpus
from ..corpora.excerpts import Excerpts

Audio = NDArray[np.float32]
TELEPHONE_RATE = 8000
_LANDLINE_HZ = 300, 3400


def add_noise(speech: Audio, noise: Audio, snr_db: float) -> Audio:
    return speech + noise * np.float32(level_of(speech) / level_of(noise) * 10 ** (-snr_db / 20))


def reverberate(speech: Audio, response: Audio) -> Audio:
    """Keeps the speech's length and level."""
    from scipy.signal import fftconvolve

    wet: Audio = fftconvolve(speech, response[: len(speech)])[: len(speech)]
    return wet * np.float32(level_of(speech) / level_of(wet))


def telephone(speech: Audio, companded: bool) -> Audio:
    """By way of 8 kHz, and if `companded`, of G.711 mu-law."""
    narrow = resample(speech, MODEL_RATE, TELEPHONE_RATE)
    if companded:
        pcm = np.empty(len(narrow), np.int16)
        store_as_pcm(narrow, pcm)
        narrow = as_float32(decode_ulaw(encode_ulaw(pcm)))
    return np.resize(resample(narrow, TELEPHONE_RATE, MODEL_RATE), len(speech))


def landline(speech: Audio, order: int = 5) -> Audio:
    """An analogue line's band, which also cuts the bass."""
    from scipy.signal import butter, sosfilt

    return np.asarray(sosfilt(butter(order, _LANDLINE_HZ, "bandpass", fs=MODEL_RATE, output="sos"), speech), np.float32)


def _clips(location: Path, split: str) -> list[Clip]:
    """A manifest keeps its test recordings apart from training and validation. A plain folder is used whole."""
    corpus = open_corpus(location)
    if location.is_dir() and not (location / MANIFEST_FILE).is_file():
        return list(corpus.clips)
    return [clip for clip in corpus.clips if (clip.split == "test") == (split == "test")] or list(corpus.clips)


@dataclass(frozen=True)
class Surroundings:
    """Noise recordings and room responses to draw from."""

    noise: Excerpts | None
    rooms: tuple[Audio, ...]

    def with_noise(self, speech: Audio, snr_db: float, rng: np.random.Generator) -> Audio:
        """White noise serves where there are no recordings."""
        noise = self.noise.draw(len(speech), rng) if self.noise else rng.standard_normal(len(speech), np.float32)
        return add_noise(speech, noise, snr_db)

    def in_room(self, speech: Audio, rng: np.random.Generator) -> Audio:
        return reverberate(speech, self.rooms[rng.integers(len(self.rooms))]) if self.rooms else speech


def open_surroundings(noise: Path | None, rooms: Path | None, split: str) -> Surroundings:
    return Surroundings(
        Excerpts(_clips(noise, split)) if noise else None,
        tuple(read_mono(clip.path) for clip in _clips(rooms, split)) if rooms else (),
    )
