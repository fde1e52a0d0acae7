import numpy as np
import pytest

from concealnet_data.audio.reading import bundled_speech, resample


@pytest.fixture(scope="session")
def speech_at():
    """Four seconds of int16, with a faint hiss that fills the band above the model's."""

    def at(rate):
        audio = resample(bundled_speech()[:64000], 16000, rate)
        return np.rint(audio * 32768 + np.random.default_rng(0).normal(0, 30, len(audio))).astype(np.int16)

    return at
