"""Random excerpts of a corpus that may be larger than memory."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.errors import InputError

from ..audio.reading import read_mono
from .corpus import Clip

_PIECE_SECONDS = 30
_CACHED_PIECES = 2048  # at most 2 GB as float16


@lru_cache(_CACHED_PIECES)
def _piece(path: Path, start_seconds: int) -> NDArray[np.float16]:
    audio = read_mono(path, MODEL_RATE, start_seconds, _PIECE_SECONDS)
    # At full scale, half precision keeps quiet recordings out of its coarse subnormal range.
    return (audio / max(float(np.abs(audio).max(initial=0)), 1e-6)).astype(np.float16)


class Excerpts:
    """Decodes recordings in pieces as they are drawn, and keeps only the most recent pieces."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        pieces = [(clip, start) for clip in clips for start in range(0, int(np.ceil(clip.seconds)), _PIECE_SECONDS)]
        if not pieces:
            raise InputError("the recordings are all empty")
        self._pieces = [(clip.path, start) for clip, start in pieces]
        self._ends = np.cumsum([min(clip.seconds - start, _PIECE_SECONDS) for clip, start in pieces])

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """Audio at the model's rate from a random place, scaled so that its piece peaks at 1.

        Where a recording is too short, others follow it.
        """
        parts, missing = [], samples
        while missing:
            piece = _piece(*self._pieces[np.searchsorted(self._ends, rng.random() * self._ends[-1])])
            start = rng.integers(max(len(piece) - missing, 0) + 1)
            parts.append(piece[start : start + missing])
            missing -= len(parts[-1])
        return np.concatenate(parts, dtype=np.float32)
