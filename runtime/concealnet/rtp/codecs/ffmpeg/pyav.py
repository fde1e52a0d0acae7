"""FFmpeg's mono speech codecs, through PyAV."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from ....dsp.pcm import Pcm, store_as_pcm
from ....errors import MissingExtraError
from ..codec import StatefulDecoder

_SETTLING_MS = 4  # after a gap, for a decoder whose state cannot be put right


def require_pyav(needed_by: str) -> None:
    """Without importing it, which is slow."""
    if find_spec("av") is None:
        raise MissingExtraError(needed_by, "cli")


def _context(name: str, mode: Any, sample_rate: int) -> Any:
    import av

    context: Any = av.CodecContext.create(name, mode)
    context.sample_rate, context.layout = sample_rate, "mono"
    return context


class FfmpegDecoder(StatefulDecoder):
    def __init__(self, name: str, sample_rate: int, bitrate: int = 0) -> None:
        from av import Packet

        self.settling_samples = sample_rate * _SETTLING_MS // 1000
        self._packet = Packet
        self._context = _context(name, "r", sample_rate)
        self._context.bit_rate = bitrate

    def __call__(self, data: bytes) -> Pcm:
        return np.concatenate([_samples(frame) for frame in self._context.decode(self._packet(data))])

    def resync(self, estimate: Pcm, lost: int, next_payload: bytes) -> None:
        """With no encoder for the estimate, the next payload stands in: it primes the gain and spectrum predictors."""
        self(next_payload)


def _samples(frame: Any) -> Pcm:
    if frame.format.bytes == 2:
        return np.frombuffer(frame.planes[0], np.int16, frame.samples)
    pcm = np.empty(frame.samples, np.int16)
    store_as_pcm(np.frombuffer(frame.planes[0], np.float32, frame.samples), pcm)
    return pcm


def encode(name: str, sample_rate: int, audio: Pcm) -> bytes:
    """Through a fresh encoder."""
    from av import AudioFrame

    context = _context(name, "w", sample_rate)
    context.format = "s16"
    frame = AudioFrame("s16", "mono", len(audio), align=1)
    frame.planes[0].update(audio.tobytes())
    frame.sample_rate = sample_rate
    return b"".join(map(bytes, [*context.encode(frame), *context.encode(None)]))
