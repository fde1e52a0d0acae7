"""Holds down the level after a gap, for codecs that send each gain as a step from the gains before it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ....dsp.pcm import INT16_SCALE, Floats, Pcm, store_as_pcm
from ..codec import StatefulDecoder

_BLOCK_MS = 10  # over which a level is measured
_ESTIMATE_MS, _ESTIMATE_BLOCKS = 80, 4
_STEADY_DB, _TONE_REACH_DB = 1.5, 15
_MIN_TONE_SIMILARITY = 0.9
_LEAST_MS = 80  # By then a decoder has forgotten its state.
_FLOOR = 10  # on the int16 scale; so that near silence is left alone
_PRIMING_ROUNDS = 2
_ABOVE_ESTIMATE_DB, _ABOVE_FRESH_DB, _ABOVE_PRIMED_DB = 3, 6, 8
_RELEASE_DB_A_SECOND = 50


class LevelLimiter(StatefulDecoder):
    """The gains lost with a gap cannot be told from the payloads, and a wrong guess can be 20 dB too loud.

    So two more decoders run for a while after a gap. A fresh one starts from silence, and is hardly ever too loud: the
    audio may rise above the concealer's estimate only as far as it does. One primed on the next payload shows the
    level that the payloads bear out: audio well above that is an echo of louder speech before the gap.

    A steady tone is all echo, since each payload mostly tells the decoder to repeat the last period. It comes out of a
    gap too quiet as often as too loud, so while the same tone goes on, it is held at its level instead.
    """

    def __init__(self, new_decoder: Callable[[], StatefulDecoder], sample_rate: int) -> None:
        self._new_decoder, self._sample_rate = new_decoder, sample_rate
        self._decoder = decoder = new_decoder()
        self._estimate_samples = sample_rate * _ESTIMATE_MS // 1000
        self.resync_samples = max(decoder.resync_samples, self._estimate_samples)
        self.lookahead_samples, self.settling_samples = decoder.lookahead_samples, decoder.settling_samples
        self._references: list[StatefulDecoder] = []
        self._estimate_db, self._gain, self._since_gap = 0.0, 1.0, 0
        self._tone: Pcm | None = None  # the estimate, if its level was steady

    def __call__(self, payload: bytes) -> Pcm:
        audio = self._decoder(payload)
        self.is_paused = self._decoder.is_paused
        return self._limited(audio, payload) if self._references else audio

    def resync(self, estimate: Pcm, lost: int, next_payload: bytes) -> None:
        self._decoder.resync(estimate, lost, next_payload)
        fresh, primed = self._new_decoder(), self._new_decoder()
        for _ in range(_PRIMING_ROUNDS):
            primed(next_payload)
        self._references, self._since_gap = [fresh, primed], 0
        levels = _levels_db(estimate[-self._estimate_samples :], _ESTIMATE_BLOCKS)
        self._estimate_db, self._tone = levels[-1], estimate if np.ptp(levels) < _STEADY_DB else None

    def _limited(self, audio: Pcm, payload: bytes) -> Pcm:
        blocks = max(len(audio) * 1000 // (self._sample_rate * _BLOCK_MS), 1)
        centres = (np.arange(blocks) + 0.5) * (len(audio) / blocks)
        own, fresh, primed = _levels_db(np.array([audio, *(decode(payload) for decode in self._references)]), blocks)
        rise = np.maximum(fresh + _ABOVE_FRESH_DB, self._estimate_db + _ABOVE_ESTIMATE_DB)
        release = (self._since_gap + centres) * (_RELEASE_DB_A_SECOND / self._sample_rate)
        gains_db = np.minimum(np.minimum(rise, primed + _ABOVE_PRIMED_DB) + release - own, 0)
        if self._tone is not None:
            reach = np.maximum(_TONE_REACH_DB - release, 0)
            held = np.clip(self._estimate_db - own, -reach, reach)
            gains_db = np.where(_is_same_tone(self._tone, audio, blocks), held, gains_db)
        gains = 10 ** (gains_db / 20)
        first = self._gain if self._since_gap else gains[0]
        self._gain, self._since_gap = gains[-1], self._since_gap + len(audio)
        if self._gain == 1 and self._since_gap * 1000 >= _LEAST_MS * self._sample_rate:
            self._references = []
        limited = np.empty_like(audio)
        store_as_pcm(audio * np.interp(np.arange(len(audio)), [0, *centres], [first, *gains]) / INT16_SCALE, limited)
        return limited


def _is_same_tone(tone: Pcm, audio: Pcm, blocks: int) -> NDArray[np.bool_]:
    """For each block of `audio`, by the cosine between its power spectrum and that of the end of `tone`."""
    size = min(len(audio) // blocks, len(tone))
    rows = np.concatenate([tone[-size:], audio[: blocks * size]]).reshape(-1, size)
    spectra = np.abs(np.fft.rfft(rows * np.hanning(size))) ** 2
    norms = np.linalg.norm(spectra, axis=1)
    is_same: NDArray[np.bool_] = spectra[1:] @ spectra[0] > _MIN_TONE_SIMILARITY * norms[1:] * norms[0]
    return is_same


def _levels_db(audio: Pcm, blocks: int) -> Floats:
    """[..., samples] -> [..., blocks]"""
    size = audio.shape[-1] // blocks
    power = np.square(audio[..., : blocks * size], dtype=float).reshape(*audio.shape[:-1], blocks, size).sum(-1) / size
    levels: Floats = 10 * np.log10(power + _FLOOR**2)
    return levels
