"""AMR and AMR-WB, in both packings of RFC 4867: octet-aligned and bandwidth-efficient."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ....dsp.pcm import Pcm
from ..codec import Codec
from .limiter import LevelLimiter
from .pyav import FfmpegDecoder, require_pyav

_FRAMES_A_SECOND = 50
_MAX_FRAMES = 50
_REQUEST_BITS, _ENTRY_BITS = 4, 6  # the mode request; and, for each frame: more follow (1), type (4), is intact (1)
_EMPTY_TYPES = {14: 0, 15: 0}  # speech lost, and no data


@dataclass(frozen=True)
class _Variant:
    name: str
    decoder_name: str
    sample_rate: int
    speech_bits: tuple[int, ...]  # by frame type
    sid_bits: int  # of the type after those, which starts a pause

    def bits(self, frame_type: int) -> int | None:
        sizes = (*self.speech_bits, self.sid_bits)
        return sizes[frame_type] if frame_type < len(sizes) else _EMPTY_TYPES.get(frame_type)


_NARROW_BAND = _Variant("AMR", "amrnb", 8000, (95, 103, 118, 134, 148, 159, 204, 244), 39)
_WIDE_BAND = _Variant("AMR-WB", "amrwb", 16000, (132, 177, 253, 285, 317, 365, 397, 461, 477), 40)


class _Frame(NamedTuple):
    is_speech: bool
    stored: bytes  # as in an .amr file: a header byte, and the bits padded to whole bytes


def amr() -> Codec:
    return _codec(_NARROW_BAND)


def amr_wb() -> Codec:
    return _codec(_WIDE_BAND)


def _codec(variant: _Variant) -> Codec:
    def count_samples(payload: bytes) -> int:
        return len(_frames(variant, payload)) * variant.sample_rate // _FRAMES_A_SECOND

    require_pyav(variant.name)
    new_decoder = partial(LevelLimiter, partial(_AmrDecoder, variant), variant.sample_rate)
    return Codec(variant.name, variant.sample_rate, new_decoder, count_samples=count_samples)


def _frames(variant: _Variant, payload: bytes) -> list[_Frame]:
    """Only one packing accounts for a payload's length, so no SDP is needed. Empty if bad or damaged."""
    return _unpacked(variant, payload, 1) or _unpacked(variant, payload, 8)


def _unpacked(variant: _Variant, payload: bytes, alignment_bits: int) -> list[_Frame]:
    number, left = int.from_bytes(payload), 8 * len(payload)

    def take(bits: int) -> int:
        nonlocal left
        value = number >> max(left - bits, 0) & ((1 << bits) - 1)
        left -= bits + -bits % alignment_bits
        return value

    take(_REQUEST_BITS)
    entries = [take(_ENTRY_BITS)]
    while entries[-1] >> 5 and len(entries) < _MAX_FRAMES:
        entries.append(take(_ENTRY_BITS))
    frames = []
    for entry in entries:
        frame_type = entry >> 1 & 15
        is_speech, is_intact = frame_type < len(variant.speech_bits), entry & 1
        if (bits := variant.bits(frame_type)) is None or (is_speech and not is_intact):
            return []
        data = (take(bits) << -bits % 8).to_bytes(-(-bits // 8))
        frames.append(_Frame(is_speech, bytes([(entry & 31) << 2]) + data))
    return frames if 0 <= left < 8 else []


class _AmrDecoder(FfmpegDecoder):
    """Pauses are silent: FFmpeg makes no comfort noise."""

    def __init__(self, variant: _Variant) -> None:
        super().__init__(variant.decoder_name, variant.sample_rate)
        self._variant = variant
        self._silence = np.zeros(variant.sample_rate // _FRAMES_A_SECOND, np.int16)

    def __call__(self, payload: bytes) -> Pcm:
        frames, decode = _frames(self._variant, payload), super().__call__
        self.is_paused = not frames[-1].is_speech
        return np.concatenate([decode(frame.stored) if frame.is_speech else self._silence for frame in frames])
