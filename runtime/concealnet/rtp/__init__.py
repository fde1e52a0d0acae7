"""Plays an RTP stream: datagrams in, concealed audio out. No I/O of its own."""

from .codecs import PCMA, PCMU, Codec, ConcealingDecoder, StatefulDecoder, g722, l16, l24, opus, red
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
    "g722",
    "l16",
    "l24",
    "opus",
    "red",
]
