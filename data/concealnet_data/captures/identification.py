"""What packets show of their own format: Opus and RED that no SDP names, and what SDP leaves open."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from concealnet.rtp.codecs.opus_codec import CLOCK_RATE, is_stereo
from concealnet.rtp.codecs.redundancy import split_blocks
from concealnet.rtp.packet import Packet, packets_apart, timestamp_step

from .payloads import PayloadFormat

_MIN_PACKETS = 3
_MIN_DTX_SECONDS = 0.2
_MAX_SLOWNESS = 2.5  # AMR in 60 ms packets reads as Opus of a third or a sixth of that length.
_OPUS = PayloadFormat("OPUS", CLOCK_RATE, 2)


def identify_formats(packets: Sequence[Packet], known: Mapping[int, PayloadFormat]) -> dict[int, PayloadFormat]:
    """`known`, with what some of one sender's packets, in order of arrival, add to it."""
    formats = dict(known)
    by_type = {kind: [p for p in packets if p.payload_type == kind] for kind in {p.payload_type for p in packets}}
    primaries = {kind: inner for kind, own in by_type.items() if (inner := _red_primaries(own, known.get(kind)))}
    plain = [p for kind, own in by_type.items() for p in primaries.get(kind, own) if p.payload]
    for kind in {packet.payload_type for packet in plain}:
        own = [packet for packet in plain if packet.payload_type == kind]
        if (formats[kind].name == "OPUS") if kind in formats else _is_opus(own):
            formats[kind] = _OPUS
    for kind, inner in primaries.items():
        primary = formats.get(inner[0].payload_type)
        if primary and primary.name != "RED":
            formats[kind] = replace(primary, name="RED", red_primary=(inner[0].payload_type, primary))
    return formats


def is_stereo_opus(packet: Packet, payload_format: PayloadFormat) -> bool:
    """Each packet says so itself, and a sender may turn stereo at any time."""
    payload = packet.payload
    if payload_format.red_primary and (blocks := split_blocks(payload)):
        payload_format, payload = payload_format.red_primary[1], blocks[-1].data
    return payload_format.name == "OPUS" and bool(payload) and is_stereo(payload)


def _red_primaries(packets: list[Packet], stated: PayloadFormat | None) -> list[Packet]:
    """The packets as they would be without redundancy. Empty unless they are RED."""
    if stated and stated.name != "RED":
        return []
    split = [(packet, blocks) for packet in packets if (blocks := split_blocks(packet.payload))]
    inner = [replace(packet, payload_type=blocks[-1].payload_type, payload=blocks[-1].data) for packet, blocks in split]
    if not split:
        return []
    kind, _ = Counter(packet.payload_type for packet in inner).most_common(1)[0]
    inner = [packet for packet in inner if packet.payload_type == kind]
    if stated:
        return inner
    repeats = sum(len(blocks) > 1 and blocks[0].payload_type == kind for _, blocks in split)
    return inner if len(inner) == len(packets) >= _MIN_PACKETS and repeats > len(packets) / 2 else []


def _is_opus(packets: list[Packet]) -> bool:
    """Opus states each packet's duration in its first byte, which the timestamps must bear out."""
    codec = _OPUS.codec()
    if codec is None or len(packets) < _MIN_PACKETS:
        return False
    pairs = [(first, second) for first, second in pairwise(packets) if packets_apart(first, second)]
    fitting = sum(
        first.payload[0] >> 3 == second.payload[0] >> 3
        and (ticks := codec.samples_in(first.payload)) is not None
        and (timestamp_step(first, second) == ticks * packets_apart(first, second) or _is_dtx(first, second, ticks))
        and len(first.payload) % ticks > 0  # or else it is PCM
        and _keeps_up(first, second)
        for first, second in pairs
    )
    return fitting > len(pairs) / 2


def _keeps_up(first: Packet, second: Packet) -> bool:
    waited = second.arrival_seconds - first.arrival_seconds
    return waited < _MAX_SLOWNESS * abs(timestamp_step(first, second)) / CLOCK_RATE


def _is_dtx(first: Packet, second: Packet, ticks: int) -> bool:
    """Whether whole packets went unsent between the two, for as long as a 48 kHz clock says."""
    step, waited = timestamp_step(first, second), second.arrival_seconds - first.arrival_seconds
    return waited > _MIN_DTX_SECONDS and not step % ticks and math.isclose(step / CLOCK_RATE, waited, rel_tol=0.2)
