"""G.722 at 64 kbit/s, with a decoder whose state is put right after a loss."""

from ....dsp.pcm import Pcm
from ..codec import Codec, StatefulDecoder, whole_frames
from . import pyav

SAMPLE_RATE = 16000


def g722() -> Codec:
    """Its audio is 16 kHz, though its RTP clock is 8 kHz."""
    pyav.require_pyav("G.722")
    return Codec("G722", SAMPLE_RATE, G722Decoder, SAMPLE_RATE // 2, count_samples=whole_frames(1, 2))


def encode_g722(audio: Pcm) -> bytes:
    """A whole recording, at one byte for two samples."""
    return pyav.encode("g722", SAMPLE_RATE, audio)


class G722Decoder(StatefulDecoder):
    lookahead_samples = 22  # the delay of its two filter banks
    resync_samples = 1600 - lookahead_samples  # A fresh predictor takes about 100 ms to adapt.
    settling_samples = 32

    def __init__(self) -> None:
        self._decode = pyav.FfmpegDecoder("g722", SAMPLE_RATE)

    def __call__(self, payload: bytes) -> Pcm:
        return self._decode(payload)

    def resync(self, estimate: Pcm, lost: int, next_payload: bytes) -> None:
        """A fresh decoder tracks a fresh encoder exactly, so it ends in the state that the estimate leads to."""
        self._decode = pyav.FfmpegDecoder("g722", SAMPLE_RATE)
        self._decode(encode_g722(estimate))
