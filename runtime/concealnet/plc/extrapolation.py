"""The audio that carries on from a stretch of history, computed only as far as it is read."""

import math
from collections.abc import Iterator

import numpy as np

from ..dsp.pcm import MODEL_RATE, Floats
from ..dsp.resampling import resampler
from ..nn.cell import FRAME_SAMPLES
from ..nn.ops import NUMPY
from .arithmetic.levels import FULL_SCALE, clipped, limited, limiter_ceiling, saturated
from .arithmetic.rates import NOISE_BLOCKS, block_at_stream_rate, high_band, with_high_band
from .predictors import Frames
from .settings import StreamSettings

_UNIT_GAIN = np.float32(1)


class Extrapolation:
    """Joins `pieces`, each [1, samples] and `most_samples` in all. After the last, there is silence."""

    __slots__ = ("_pieces", "_ready", "_samples", "ceiling")

    def __init__(self, pieces: Iterator[Floats], most_samples: int) -> None:
        self._pieces = pieces
        self._samples = np.empty(most_samples, np.float32)
        self._ready = 0
        self.ceiling = math.inf  # Whatever is yet to be computed is clipped to this.

    def read(self, start: int, stop: int) -> Floats:
        """A view, not to be changed."""
        while self._ready < stop:
            if (piece := next(self._pieces, None)) is None:
                known = self._samples[start : self._ready]
                return np.concatenate([known, np.zeros(stop - start - len(known), np.float32)])
            if _peak(piece) > self.ceiling:
                piece = clipped(NUMPY, piece, np.float32(self.ceiling))
            self._samples[self._ready : self._ready + piece.size] = piece
            self._ready += piece.size
        return self._samples[start:stop]


def _peak(audio: Floats) -> float:
    """Finding out that there is nothing to clip costs a third as much as clipping."""
    return max(audio.item(audio.argmax()), -audio.item(audio.argmin()))


def limited_and_faded(frames: Frames, history: Floats, settings: StreamSettings) -> Extrapolation:
    """Holds each frame below the loudest one of `history` [1, samples], and fades them out."""

    def pieces() -> Iterator[Floats]:
        # Frames below the history's mean frame, as many are, pass the limiter unchanged whatever its ceiling.
        idle_below = float(np.vdot(history, history)) * FRAME_SAMPLES / history.size
        ceiling, gain, start = None, _UNIT_GAIN, 0
        for audio in frames:
            stop = start + audio.size
            rows = audio if audio.size <= FRAME_SAMPLES else audio.reshape(-1, FRAME_SAMPLES)
            energies = rows.dot(rows.T).diagonal().tolist()
            for index, energy in enumerate(energies):
                if ceiling is None and energy > idle_below:
                    ceiling = limiter_ceiling(NUMPY, history)[0, 0]
                    idle_below = float(ceiling)
                if energy > idle_below or gain < 1:
                    rows[index], gain = limited(NUMPY, rows[index : index + 1], ceiling, gain)
            if max(energies) > FULL_SCALE**2 and _peak(audio) > FULL_SCALE:
                audio = saturated(NUMPY, audio)
            yield audio * settings.fade[start:stop] if stop > settings.fade_start_samples else audio
            if stop >= settings.fade_end_samples:
                return
            start = stop

    return Extrapolation(pieces(), len(settings.fade))


def at_stream_rate(
    low: Extrapolation, low_history: Floats, history: Floats, sample_rate: int, length: int
) -> Extrapolation:
    """The first `length` samples of `low` at `sample_rate`, with noise above their band that follows their loudness."""
    up = resampler(MODEL_RATE, sample_rate)
    count = -(-length // up.block_in)

    def blocks() -> Iterator[Floats]:
        if sample_rate > MODEL_RATE:
            (noise, treble_level), gain = high_band(NUMPY, history, low_history, sample_rate), _UNIT_GAIN
            noise_loop = noise.reshape(NOISE_BLOCKS, 1, -1)
        for index in range(count):
            start = index * up.block_in
            padded = low.read(max(start - up.margin, 0), start + up.block_in + up.margin)[None]
            if index == 0:
                padded = np.concatenate([low_history[:, -up.margin :], padded], 1)
            block = block_at_stream_rate(NUMPY, padded, sample_rate)
            if sample_rate > MODEL_RATE:
                noise = noise_loop[index % NOISE_BLOCKS]
                block, gain = with_high_band(NUMPY, block, padded, noise, treble_level, gain)
            yield block

    return Extrapolation(blocks(), count * up.block_out)
