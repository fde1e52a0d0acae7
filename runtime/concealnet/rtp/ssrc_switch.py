"""Decides when another sender takes over from the one being played."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field

from .packet import Packet

_MAX_SENDERS = 8
_PROBATION_PACKETS = 2  # RFC 3550, A.1
_MAX_HANDOVER_SECONDS = 1  # that a successor may overlap the end of the sender before it
_REORDER_SECONDS = 0.06  # so much overlap can be the network's doing
_SILENCE_FOR_OVERLAP = 1 / 3  # the longer two have talked at once, the likelier a short silence is only loss
_KEPT_OVERLAP_SECONDS = 0.2
_RIVAL_WAIT_SECONDS = 2


@dataclass
class _Candidate:
    first_arrival: float
    packets: deque[Packet] = field(default_factory=deque)
    audio_packets: int = 0


class SsrcSwitch:
    """A sender that starts as the current one ends follows at once. One that talks over it waits for a silence."""

    def __init__(self, max_held_packets: int) -> None:
        self.current: Hashable = None
        self.current_arrival = 0.0  # of its last packet
        self.candidates: dict[Hashable, _Candidate] = {}
        self._followed_since = 0.0
        self._max_held_packets = max_held_packets

    def follow(self, sender: Hashable, first: Packet, last: Packet) -> None:
        self.current, self._followed_since, self.current_arrival = sender, first.arrival_seconds, last.arrival_seconds

    def add_candidate(self, sender: Hashable, packet: Packet, is_audio: bool) -> None:
        candidate = self.candidates.pop(sender, None)
        if candidate is None or packet.arrival_seconds - candidate.packets[-1].arrival_seconds > _RIVAL_WAIT_SECONDS:
            candidate = _Candidate(packet.arrival_seconds, deque(maxlen=self._max_held_packets))
        self.candidates[sender] = candidate  # The most recently heard goes last.
        if len(self.candidates) > _MAX_SENDERS:
            del self.candidates[next(iter(self.candidates))]
        candidate.packets.append(packet)
        candidate.audio_packets += is_audio
        talked_over = min(self.current_arrival - _KEPT_OVERLAP_SECONDS, packet.arrival_seconds)
        while candidate.packets[0].arrival_seconds < talked_over:
            candidate.packets.popleft()

    def take_over(self, now: float) -> list[Packet]:
        """For when the current sender has stopped. Follows the next one, if any, and gives the packets held for it."""
        for sender, candidate in self.candidates.items():
            packets = candidate.packets
            outlasts = packets[-1].arrival_seconds >= self.current_arrival
            is_due = now - self.current_arrival >= self._silence_needed(candidate)
            if candidate.audio_packets >= _PROBATION_PACKETS and outlasts and is_due:
                del self.candidates[sender]
                self.follow(sender, packets[0], packets[-1])
                return list(packets)
        return []

    def _silence_needed(self, candidate: _Candidate) -> float:
        overlap = self.current_arrival - candidate.first_arrival - _REORDER_SECONDS
        alone = candidate.first_arrival - self._followed_since
        is_handover = overlap <= max(min(alone, _MAX_HANDOVER_SECONDS), 0)
        return overlap * _SILENCE_FOR_OVERLAP if is_handover else _RIVAL_WAIT_SECONDS
