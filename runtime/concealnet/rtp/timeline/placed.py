"""A packet's place on the timeline, and what lies between two of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..codecs.codec import Codec
from ..packet import Packet

USUAL_PACKET_SECONDS = 0.02
ROUNDING_SHARE = 0.4  # of a packet: senders that resample, or stamp by a wall clock, are off by less
EPSILON_SECONDS = 1e-6  # less than a sample, and more than floats round by
NEARBY_PACKETS = 10
MAX_JITTER_SECONDS = 0.3
_MAX_GROWTH = 4  # how much longer than their neighbours lost packets may have been


@dataclass(slots=True)  # Quicker to make and to read than a named tuple or a frozen class.
class Placed:
    """Times are in seconds of the sender's audio. A packet without a codec is DTMF, comfort noise or the like."""

    number: int  # like the sequence number, but it never wraps, jumps or restarts
    position: float
    duration: float
    packet: Packet
    codec: Codec | None
    sender: int  # counts the changes of sender
    starts_run: bool = False  # only arrival times can say how long before it the last run ended
    is_expected: bool = False  # a valid payload that carries on from the number before it, in the same codec

    @property
    def end(self) -> float:
        return self.position + self.duration

    @property
    def transit(self) -> float:
        """The network's delay, plus an unknown constant."""
        return self.packet.arrival_seconds - self.position


class Hole(NamedTuple):
    """The time between two packets, in seconds and in order."""

    lost_before: float
    pause: float
    lost_after: float


def follows(previous: Placed, current: Placed) -> bool:
    """Whether one decoder plays the two with nothing in between."""
    if current.is_expected and current.number == previous.number + 1:
        return True
    rounding = ROUNDING_SHARE * previous.duration if current.number == previous.number + 1 else EPSILON_SECONDS
    is_same_source = current.codec is previous.codec and current.sender == previous.sender
    return is_same_source and current.position - previous.position - previous.duration <= rounding


def split_hole(previous: Placed, current: Placed, signals: Sequence[int], in_dtx: bool) -> Hole:
    """Tells loss from the sender's own silence. `signals` are the numbers of the packets without audio in between."""
    hole = current.position - previous.end
    missing = current.number - previous.number - 1 - len(signals)
    if hole <= (EPSILON_SECONDS if missing else ROUNDING_SHARE * previous.duration):
        return Hole(0.0, 0.0, 0.0)
    is_announced = bool(signals) or current.packet.marker or in_dtx
    longest = max(previous.duration, current.duration)
    longest = longest * (1 + ROUNDING_SHARE) if is_announced else _MAX_GROWTH * max(longest, USUAL_PACKET_SECONDS)
    if hole <= missing * longest:
        return Hole(0.0, 0.0, hole)
    before = 0 if in_dtx else min(signals) - previous.number - 1 if signals else missing
    after = current.number - max(signals) - 1 if signals else missing - before
    lost_before = before * previous.duration
    # A marker starts a talkspurt, so what was lost just before it was not speech.
    lost_after = 0.0 if current.packet.marker else after * current.duration
    return Hole(lost_before, hole - lost_before - lost_after, lost_after)
