"""How payloads become samples."""

from .codec import Codec, Decoder, StatefulDecoder, mixed_down
from .concealing import ConcealingDecoder, Piece
from .ffmpeg.amr import amr, amr_wb
from .ffmpeg.g722 import g722
from .ffmpeg.telephony import g729, gsm, ilbc
from .opus_codec import opus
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
    "amr",
    "amr_wb",
    "g722",
    "g729",
    "gsm",
    "ilbc",
    "l16",
    "l24",
    "mixed_down",
    "opus",
    "red",
]
