"""Changes the rate of audio that comes in pieces of any length."""

import numpy as np

from ..dsp.pcm import Pcm, as_float32, store_as_pcm
from ..dsp.resampling import resampler


class RateConverter:
    """Holds back up to one of the resampler's blocks, so that pieces join without clicks."""

    def __init__(self, rate_in: int, rate_out: int) -> None:
        self._resampler = resampler(rate_in, rate_out)
        self._rate_in = rate_in
        self._held = np.zeros(2 * self._resampler.margin, np.float32)

    @property
    def held_seconds(self) -> float:
        return (len(self._held) - 2 * self._resampler.margin) / self._rate_in

    def convert(self, audio: Pcm) -> Pcm:
        held = np.concatenate([self._held, as_float32(audio)])
        blocks = (len(held) - 2 * self._resampler.margin) // self._resampler.block_in
        self._held = held[blocks * self._resampler.block_in :]
        converted = np.empty(blocks * self._resampler.block_out, np.int16)
        if blocks:
            store_as_pcm(self._resampler.convert(held), converted)
        return converted
