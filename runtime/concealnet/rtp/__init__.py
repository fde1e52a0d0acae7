"""Plays an RTP stream: datagrams in, concealed audio out. No I/O of its own."""

from .codecs import (
    PCMA,
    PCMU,
    Codec,
    ConcealingDecoder,
    StatefulDecoder,
    amr,
    amr_wb,
    g722,
    g729,
    gsm,
    ilbc,
    l16,
    l24,
    opus,
    red,
)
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
