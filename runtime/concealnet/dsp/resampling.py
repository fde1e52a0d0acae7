"""Sample-rate conversion in whole blocks, as one matrix product."""

from dataclasses import dataclass
from functools import cache
from math import ceil, gcd

import numpy as np

from ..nn.ops import NUMPY
from .pcm import Floats

_HALF_WIDTH = 10  # of the filter, in periods of the lower rate
_KAISER_BETA = 6.0


@dataclass(frozen=True)
class Resampler:
    """Turns each `block_in` samples into `block_out`, given `margin` more on each side. The first samples coincide."""

    block_in: int
    block_out: int
    margin: int
    matrix: Floats

    def convert(self, padded: Floats) -> Floats:
        """[margin + n * block_in + margin] -> [n * block_out]. An incomplete last block is left out."""
        converted: Floats = NUMPY.polyphase(padded.astype(np.float32, copy=False)[None], self.matrix, self.block_in)[0]
        return converted


@cache
def resampler(rate_in: int, rate_out: int) -> Resampler:
    """Blocks last 10 ms, or the shortest multiple of that which is whole at both rates."""
    blocks_a_second = gcd(rate_in, rate_out, 100)
    block_in, block_out = rate_in // blocks_a_second, rate_out // blocks_a_second
    cutoff = min(1.0, rate_out / rate_in)
    margin = ceil(_HALF_WIDTH / cutoff)
    offsets = (np.arange(-margin, block_in + margin)[:, None] - np.arange(block_out) * block_in / block_out) * cutoff
    inside = np.abs(offsets) < _HALF_WIDTH
    matrix = np.zeros(offsets.shape, np.float32)
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (offsets[inside] / _HALF_WIDTH) ** 2))
    matrix[inside] = np.sinc(offsets[inside]) * window
    return Resampler(block_in, block_out, margin, matrix / matrix.sum(0))
