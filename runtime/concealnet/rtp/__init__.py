"""Plays an RTP stream: datagrams in, concealed audio out. No I/O of its own."""

from .codecs.codec import Codec, StatefulDecoder
from .codecs.concealing import ConcealingDecoder
from .codecs.ffmpeg.amr import amr, amr_wb
from .codecs.ffmpeg.g722 import g722
from .codecs.ffmpeg.telephony import g729, gsm, ilbc
from .codecs.opus_codec import opus
from .codecs.pcm import PCMA, PCMU, l16, l24
from .codecs.redundancy import red
from .intake import ReceiverStats
from .receiver import Receiver

__all__ = [
    "PCMA",
    "PCMU",
    "Codec",
    "ConcealingDecoder",
    "Receiver",
    "ReceiverStats",
    "StatefulDecoder",
    "amr",
    "amr_wb",
    "g722",
    "g729",
    "gsm",
    "ilbc",
    "l16",
    "l24",
    "opus",
    "red",
]
