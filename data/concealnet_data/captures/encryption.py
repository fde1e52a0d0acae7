"""Tells SRTP from RTP, whose headers are the same."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from concealnet.rtp import Codec
from concealnet.rtp.packet import Packet, packets_apart, timestamp_step

from .payloads import PayloadFormat

SAMPLE_PACKETS = 50
REFUSAL = "it is encrypted (SRTP)"
_TAG_BYTES = (4, 8, 10, 12, 14, 16, 20)  # the authentication tags in use, with and without a key identifier
_WITH_HEADERS = ("OPUS", "RED", "AMR", "AMR-WB")  # whose first byte seldom changes
_UNEVEN = ("PCMU", "PCMA", "L16", "G722")  # The bytes of other codecs are nearly as even as random ones.
_MAX_DTX_BYTES = 2
_MIN_BYTES = 1500
_MAX_CHI_SQUARE = 400  # random bytes score 255 +- 23, and audio thousands


def looks_encrypted(packets: Sequence[Packet], formats: Mapping[int, PayloadFormat]) -> bool:
    """Whether a stream's first packets carry a tag after their audio, headers at random, or evenly spread bytes."""
    codecs = {kind: each.codec() for kind in {p.payload_type for p in packets} if (each := formats.get(kind))}
    audio = [packet for packet in packets if packet.payload and codecs.get(packet.payload_type)]
    signs = [
        (_has_random_header if formats[kind].name in _WITH_HEADERS else _has_tag)(codec, first, second)
        for first, second in pairwise(audio)
        if (kind := first.payload_type) == second.payload_type
        and packets_apart(first, second)
        and (codec := codecs[kind])
    ]
    if sum(signs) > len(signs) / 2:
        return True
    uneven = b"".join(packet.payload for packet in audio if formats[packet.payload_type].name in _UNEVEN)
    counts = np.bincount(np.frombuffer(uneven, np.uint8), minlength=256)
    return bool(counts.sum() >= _MIN_BYTES and len(counts) * counts.var() / counts.mean() < _MAX_CHI_SQUARE)


def _lasts_until(codec: Codec, payload: bytes, first: Packet, second: Packet) -> bool:
    ticks = (codec.samples_in(payload) or 0) * codec.ticks_a_second // codec.sample_rate
    return ticks > 0 and ticks * packets_apart(first, second) == timestamp_step(first, second)


def _has_tag(codec: Codec, first: Packet, second: Packet) -> bool:
    fits = [_lasts_until(codec, first.payload[: -tag or None], first, second) for tag in (0, *_TAG_BYTES)]
    return any(fits) and not fits[0]


def _has_random_header(codec: Codec, first: Packet, second: Packet) -> bool:
    if first.payload[0] == second.payload[0] or len(first.payload) <= _MAX_DTX_BYTES or second.marker:
        return False
    return not _lasts_until(codec, first.payload, first, second)
