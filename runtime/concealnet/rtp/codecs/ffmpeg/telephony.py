"""G.729, GSM and iLBC, whose payloads are a row of equal frames (RFC 3551, RFC 3952)."""

from functools import partial

import numpy as np

from ....dsp.pcm import Pcm
from ..codec import Codec, StatefulDecoder, whole_frames
from .limiter import LevelLimiter
from .pyav import FfmpegDecoder, require_pyav

_SAMPLE_RATE = 8000
_G729_BYTES, _G729_SAMPLES, _G729_SID_BYTES = 10, 80, 2
_GSM_BYTES, _GSM_SAMPLES = 33, 160
_ILBC_FRAMES = {50: 240, 38: 160}  # bytes: samples
_ILBC_DELAYS = {50: 80, 38: 40}  # bytes: samples that its enhancer holds back, and so spills after a gap
_ILBC_PRIMING_FRAMES = 8  # FFmpeg starts from an unstable filter, which rings at full scale.


def g729() -> Codec:
    """With Annex B's pauses, which are silent."""
    require_pyav("G.729")
    return Codec("G729", _SAMPLE_RATE, partial(LevelLimiter, _G729Decoder, _SAMPLE_RATE), count_samples=_g729_samples)


def gsm() -> Codec:
    """GSM 06.10, full rate."""
    require_pyav("GSM")
    new_decoder = partial(LevelLimiter, partial(FfmpegDecoder, "gsm", _SAMPLE_RATE), _SAMPLE_RATE)
    return Codec("GSM", _SAMPLE_RATE, new_decoder, count_samples=whole_frames(_GSM_BYTES, _GSM_SAMPLES))


def ilbc() -> Codec:
    """In frames of 20 or 30 ms, which their size tells apart."""
    require_pyav("iLBC")
    return Codec("iLBC", _SAMPLE_RATE, _IlbcDecoder, count_samples=_ilbc_samples)


def _g729_samples(payload: bytes) -> int:
    frames, rest = divmod(len(payload), _G729_BYTES)
    return (frames + bool(rest)) * _G729_SAMPLES if rest in (0, _G729_SID_BYTES) else 0


class _G729Decoder(FfmpegDecoder):
    def __init__(self) -> None:
        super().__init__("g729", _SAMPLE_RATE)

    def __call__(self, payload: bytes) -> Pcm:
        self.is_paused = len(payload) % _G729_BYTES == _G729_SID_BYTES
        if not self.is_paused:
            return super().__call__(payload)
        speech, silence = payload[:-_G729_SID_BYTES], np.zeros(_G729_SAMPLES, np.int16)
        return np.concatenate([super().__call__(speech), silence]) if speech else silence


def _ilbc_frame_bytes(payload: bytes) -> int:
    return next((size for size in _ILBC_FRAMES if not len(payload) % size), 0)


def _ilbc_samples(payload: bytes) -> int:
    size = _ilbc_frame_bytes(payload)
    return size and len(payload) // size * _ILBC_FRAMES[size]


class _IlbcDecoder(StatefulDecoder):
    def __init__(self) -> None:
        self._decoders: dict[int, FfmpegDecoder] = {}

    def __call__(self, payload: bytes) -> Pcm:
        size = _ilbc_frame_bytes(payload)
        self.settling_samples = _ILBC_DELAYS[size]
        if size not in self._decoders:
            self._decoders[size] = FfmpegDecoder("ilbc", _SAMPLE_RATE, 8 * size * _SAMPLE_RATE // _ILBC_FRAMES[size])
            for _ in range(_ILBC_PRIMING_FRAMES):
                self._decoders[size](payload[:size])
        return np.concatenate([self._decoders[size](payload[at : at + size]) for at in range(0, len(payload), size)])
