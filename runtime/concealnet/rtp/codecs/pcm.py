"""The codecs that send sample by sample, and need numpy alone."""

from collections.abc import Mapping

import numpy as np

from ...dsp.pcm import Pcm
from .codec import Codec, whole_frames
from .g711 import decode_alaw, decode_ulaw


def pcmu(sample_rate: int, channels: int = 1) -> Codec:
    return Codec("PCMU", sample_rate, lambda: decode_ulaw, None, channels, whole_frames(channels))


def pcma(sample_rate: int, channels: int = 1) -> Codec:
    return Codec("PCMA", sample_rate, lambda: decode_alaw, None, channels, whole_frames(channels))


def l16(sample_rate: int, channels: int = 1) -> Codec:
    """Big-endian 16-bit PCM."""
    return Codec("L16", sample_rate, lambda: _decode_l16, None, channels, whole_frames(2 * channels))


def l24(sample_rate: int, channels: int = 1) -> Codec:
    """Big-endian 24-bit PCM (RFC 3190), of which the upper 16 bits are kept."""
    return Codec("L24", sample_rate, lambda: _decode_l24, None, channels, whole_frames(3 * channels))


def _decode_l16(payload: bytes) -> Pcm:
    return np.frombuffer(payload, ">i2").astype(np.int16)


def _decode_l24(payload: bytes) -> Pcm:
    return np.frombuffer(payload, [("upper", ">i2"), ("lower", "u1")])["upper"].astype(np.int16)


PCMU = pcmu(8000)
PCMA = pcma(8000)
STATIC_CODECS: Mapping[int, Codec] = {0: PCMU, 8: PCMA, 10: l16(44100, 2), 11: l16(44100)}  # RFC 3551, table 4
