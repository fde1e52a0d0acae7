"""G.722 at 64 kbit/s, with a decoder whose state is put right after a loss."""

from functools import partial

import numpy as np

from ....dsp.pcm import Pcm
from ..codec import Codec, StatefulDecoder, whole_frames
from . import pyav
from .limiter import LevelLimiter

SAMPLE_RATE = 16000
_ADAPTATION_SAMPLES = 1600  # The predictors forget their state in about 100 ms.


def g722() -> Codec:
    """Its audio is 16 kHz, though its RTP clock is 8 kHz."""
    pyav.require_pyav("G.722")
    new_decoder = partial(LevelLimiter, G722Decoder, SAMPLE_RATE)
    return Codec("G722", SAMPLE_RATE, new_decoder, SAMPLE_RATE // 2, count_samples=whole_frames(1, 2))


def encode_g722(audio: Pcm) -> bytes:
    """A whole recording, at one byte for two samples."""
    return pyav.encode("g722", SAMPLE_RATE, audio)


class G722Decoder(StatefulDecoder):
    """After a gap it plays the mean of three guesses at the state, which sounds better than any one of them."""

    lookahead_samples = 22  # the delay of its two filter banks
    resync_samples = _ADAPTATION_SAMPLES - lookahead_samples
    settling_samples = 32

    def __init__(self) -> None:
        self._decode = pyav.FfmpegDecoder("g722", SAMPLE_RATE)
        self._other_guesses: list[pyav.FfmpegDecoder] = []
        self._since_gap = _ADAPTATION_SAMPLES

    def __call__(self, payload: bytes) -> Pcm:
        audio = self._decode(payload)
        if self._since_gap >= _ADAPTATION_SAMPLES:
            return audio
        self._since_gap += len(audio)
        guesses = [audio, *(decode(payload) for decode in self._other_guesses)]
        mean: Pcm = np.rint(np.mean(guesses, axis=0)).astype(np.int16)
        return mean

    def resync(self, estimate: Pcm, lost: int, next_payload: bytes) -> None:
        """The guesses are the state before the gap, the one after the estimate, and that primed on the next payload.

        A fresh decoder tracks a fresh encoder exactly, so it ends in the state that the estimate leads to.
        """
        coded = encode_g722(estimate)
        mended, primed = (pyav.FfmpegDecoder("g722", SAMPLE_RATE) for _ in range(2))
        mended(coded)
        primed(coded + next_payload)
        self._decode, self._other_guesses, self._since_gap = mended, [self._decode, primed], 0
