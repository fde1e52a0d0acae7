"""How payloads become samples."""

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
