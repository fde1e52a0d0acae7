"""How payloads become samples."""

import numpy as np

from ...dsp.pcm import Pcm
from .codec import Codec, Decoder, StatefulDecoder, mixed_down
from .concealing import ConcealingDecoder, Piece
from .g722 import g722
from .opus import opus
from .pcm import PCMA, PCMU, STATIC_CODECS, l16, l24
from .redundancy import red

__all__ = [
    "PCMA",
    "PCMU",
    "STATIC_CODECS",
    "Codec",
    "ConcealingDecoder",
    "Decoder",
    "Piece",
    "StatefulDecoder",
    "g722",
    "l16",
    "l24",
    "mixed_down",
    "opus",
    "red",
]


class Decoders:
    """One sender's decoders, made as they are needed."""

    def __init__(self) -> None:
        self._decoders: dict[int, Decoder] = {}

    def decode(self, payload_type: int, codec: Codec, payload: bytes) -> Pcm | None:
        """[samples, channels], or None if the payload is bad."""
        if payload_type not in self._decoders:
            self._decoders[payload_type] = codec.new_decoder()
        try:
            samples = self._decoders[payload_type](payload)
        except Exception:  # Each codec library has errors of its own, and no datagram may end a call.
            return None
        if not isinstance(samples, np.ndarray) or samples.dtype != np.int16:
            raise TypeError(f"the {codec.name} decoder must return a numpy array of int16")
        return samples.reshape(-1, codec.channels) if samples.size and not samples.size % codec.channels else None
