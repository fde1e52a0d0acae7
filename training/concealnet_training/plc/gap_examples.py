"""Stretches of varied speech around a gap, for the default cell's objectives."""

from dataclasses import dataclass

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.plc.predictors import level_of
from concealnet.plc.settings import HISTORY_SAMPLES, rising_ramp
from concealnet_data.audio.reading import resample
from concealnet_data.corpora.excerpts import Excerpts
from concealnet_data.simulation.degrade import Audio, Surroundings, open_surroundings, telephone

from ..objective import TrainingData

_PASSAGE_SAMPLES = 16000
_CUTS_A_PASSAGE = 4
_CROSS_FADE = rising_ramp(80)


@dataclass(frozen=True)
class SpeechSource:
    excerpts: Excerpts
    surroundings: Surroundings

    def passage(self, rng: np.random.Generator) -> Audio:
        """A second at level 1. Speeding it up by a quarter or more gives children's pitch and formants."""
        speed = float(rng.choice([1.0, 0.9, 1.1, 1.25, 1.5], p=[0.5, 0.15, 0.15, 0.12, 0.08]))
        audio = self.excerpts.draw(round(_PASSAGE_SAMPLES * speed), rng)
        if rng.random() < 0.025:
            audio = _tones(rng)
        elif speed != 1:
            audio = resample(audio, MODEL_RATE * speed, MODEL_RATE)
        if rng.random() < 0.12:
            audio = self.surroundings.in_room(audio, rng)
        if rng.random() < 0.2:
            audio = self.surroundings.with_noise(audio, rng.uniform(5, 35), rng)
        if rng.random() < 0.03:
            limit = np.float32(level_of(audio) * rng.uniform(1, 3))
            audio = audio.clip(-limit, limit)
        if rng.random() < 0.1:
            audio = telephone(audio * 0.5, companded=rng.random() < 0.7)
        audio[1:] += audio[:-1] * np.float32(rng.uniform(-0.5, 0.5))
        # The floor keeps a pause from being raised to the level of speech.
        return audio * np.float32(rng.choice([-1, 1]) / max(level_of(audio), 0.02))

    def cuts(self, count: int, samples: int, rng: np.random.Generator) -> Audio:
        """[count, samples], shuffled."""
        cuts: list[Audio] = []
        while len(cuts) < count:
            passage = self.passage(rng)
            cuts += [
                passage[start : start + samples] for start in rng.integers(len(passage) - samples, size=_CUTS_A_PASSAGE)
            ]
        return np.stack(cuts)[rng.permutation(count)]


def _tones(rng: np.random.Generator) -> Audio:
    """Lines carry dial tones, key tones, hum and music too."""
    time = np.arange(_PASSAGE_SAMPLES) / MODEL_RATE
    hertz = np.exp(rng.uniform(np.log(50), np.log(4000), (rng.choice([1, 1, 2, 4]), 1)))
    if rng.random() < 0.3:
        hertz = hertz[0] * np.arange(1, 1 + min(12, 7000 // hertz[0, 0]))[:, None]
    waves = np.sin(2 * np.pi * (hertz * time + rng.random(hertz.shape))) * rng.uniform(0.02, 0.1, hertz.shape)
    tones: Audio = waves.sum(0).astype(np.float32)
    return tones


def speech_sources(data: TrainingData) -> dict[str, SpeechSource]:
    surroundings = open_surroundings(data.noise, data.rooms, "train")
    return {split: SpeechSource(Excerpts(data.corpus.split(split)), surroundings) for split in ("train", "valid")}


def add_earlier_gap(history: Audio, rng: np.random.Generator) -> None:
    """Makes the older part of `history` look concealed: out of phase, quieter, and cross-faded into the rest."""
    end = HISTORY_SAMPLES - rng.choice([160, 320, 320, 480])
    stale = np.roll(history, -rng.integers(1, 80))[: end + len(_CROSS_FADE)] * rng.uniform(0.2, 1)
    history[:end] = stale[:end]
    joined = history[end : len(stale)]
    joined += (stale[end:] - joined) * (1 - _CROSS_FADE)
