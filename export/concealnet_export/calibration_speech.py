"""The speech that integer ranges are set on, and that each variant's loss is measured on."""

from pathlib import Path

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.corpora.corpus import open_corpus
from concealnet_data.corpora.excerpts import Excerpts

_EXCERPTS, _EXCERPT_SAMPLES = 24, 5 * MODEL_RATE // 2
_PEAKS_DB = (-24, -3)


def calibration_speech(data: Path | None) -> Floats:
    """A minute of a corpus's training speakers at different levels, or else the bundled clip."""
    if data is None:
        return bundled_speech()
    clips = open_corpus(data).clips
    excerpts, rng = Excerpts([clip for clip in clips if clip.split == "train"] or clips), np.random.default_rng(0)
    gains = 10 ** (rng.uniform(*_PEAKS_DB, _EXCERPTS) / 20)
    return np.concatenate([excerpts.draw(_EXCERPT_SAMPLES, rng) * gain for gain in gains], dtype=np.float32)
