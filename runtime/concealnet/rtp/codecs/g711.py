"""G.711: mu-law (PCMU) and A-law (PCMA), one byte a sample."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...dsp.pcm import Pcm

_ULAW_BIAS = 132


def _ulaw_levels() -> Pcm:
    bits = np.arange(256) ^ 0xFF
    magnitude = (((bits & 15) * 8 + _ULAW_BIAS) << (bits >> 4 & 7)) - _ULAW_BIAS
    return np.array(np.where(bits & 0x80, -magnitude, magnitude), np.int16)


def _alaw_levels() -> Pcm:
    bits = np.arange(256) ^ 0x55
    segment = bits >> 4 & 7
    magnitude = ((bits & 15) * 16 + np.where(segment, 264, 8)) << np.maximum(segment - 1, 0)
    return np.array(np.where(bits & 0x80, magnitude, -magnitude), np.int16)


_ULAW, _ALAW = _ulaw_levels(), _alaw_levels()
_BYTE = np.dtype(np.uint8)


def decode_ulaw(payload: bytes) -> Pcm:
    return _ULAW.take(np.frombuffer(payload, _BYTE))


def decode_alaw(payload: bytes) -> Pcm:
    return _ALAW.take(np.frombuffer(payload, _BYTE))


def encode_ulaw(pcm: Pcm) -> bytes:
    return _codes(_ulaw_levels).take(pcm.astype(np.uint16)).tobytes()


def encode_alaw(pcm: Pcm) -> bytes:
    return _codes(_alaw_levels).take(pcm.astype(np.uint16)).tobytes()


@cache
def _codes(levels: Callable[[], Pcm]) -> NDArray[np.uint8]:
    """The code of the nearest level, for each 16-bit pattern."""
    order = np.argsort(levels(), kind="stable")
    ascending = levels()[order].astype(np.int32)
    samples = np.arange(1 << 16).astype(np.int16)
    return order[np.searchsorted((ascending[1:] + ascending[:-1]) / 2, samples, "right")].astype(np.uint8)
