"""Sorts datagrams: counts what cannot be played, follows one sender at a time, and places its packets."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from .codecs.codec import Codec
from .packet import COMFORT_NOISE, EVENT_BYTES, Packet, is_rtcp, parse
from .ssrc_switch import SsrcSwitch
from .timeline import Placed, Timeline


@dataclass(frozen=True)
class ReceiverStats:
    """Counts are of packets, over every sender followed so far."""

    ssrc: int | None = None  # of the sender being played
    received: int = 0  # late ones and duplicates included, as in RFC 3550
    lost: int = 0  # expected less received, as in RFC 3550
    duplicates: int = 0
    late: int = 0  # came after their turn
    discarded: int = 0  # strays, and those pushed out of a full buffer
    malformed: int = 0
    unsupported: int = 0  # of a payload type that has no codec
    rtcp: int = 0
    other_senders: int = 0
    concealed_ms: float = 0
    delay_ms: float = 0  # how long recent packets waited
    buffered_ms: float = 0


class Intake:
    def __init__(self, sample_rate: int, max_held_packets: int) -> None:
        self.switch = SsrcSwitch(max_held_packets)
        self._sample_rate = sample_rate
        self._codecs: dict[int, Codec] = {}
        self._timeline = Timeline()
        self._ssrc: int | None = None
        self._malformed = self._unsupported = self._rtcp = self._other_senders = 0

    def stats(self, late: int, discarded: int, undecodable: int, **milliseconds: float) -> ReceiverStats:
        """Its own counts, joined with those of whatever plays its packets."""
        timeline = self._timeline
        return ReceiverStats(
            self._ssrc,
            timeline.received,
            timeline.lost,
            timeline.duplicates,
            late,
            discarded + timeline.strays,
            self._malformed + undecodable,
            self._unsupported,
            self._rtcp,
            self._other_senders,
            **milliseconds,
        )

    def add_codecs(self, codecs: Mapping[int, Codec]) -> None:
        if not all(kind in range(128) and isinstance(codec, Codec) for kind, codec in codecs.items()):
            raise TypeError("codecs must map payload types from 0 to 127 to concealnet.rtp.Codec objects")
        self._codecs.update({kind: codec.for_output(self._sample_rate) for kind, codec in codecs.items()})

    def add(self, datagram: bytes, address: Hashable, arrival_seconds: float) -> list[Placed]:
        packet = parse(datagram, arrival_seconds)
        if packet is None:
            self._rtcp += is_rtcp(datagram)
            self._malformed += not is_rtcp(datagram)
            return []
        sender, switch = (address, packet.ssrc), self.switch
        codec = self._codecs.get(packet.payload_type) if packet.payload else None
        if codec is None:
            self._unsupported += packet.payload_type != COMFORT_NOISE and len(packet.payload) > EVENT_BYTES
        elif switch.current is None:
            switch.follow(sender, packet, packet)
            self._ssrc = packet.ssrc
        if sender == switch.current:
            switch.current_arrival = arrival_seconds
            return self._timeline.add(packet, codec)
        if switch.current is not None:
            self._other_senders += 1
            switch.add_candidate(sender, packet, codec is not None)
        return []

    def switch_sender(self, now: float, backlog_seconds: float) -> list[Placed]:
        """For when the current sender has stopped: the last `backlog_seconds` of its successor's packets, if any."""
        held = self.switch.take_over(now)
        if not held:
            return []
        since = held[-1].arrival_seconds - backlog_seconds
        first, *rest = (packet for packet in held if packet.arrival_seconds >= since)
        self._ssrc = first.ssrc
        self._other_senders -= 1 + len(rest)
        placed = self._timeline.add_from_new_sender(first, self._codec(first))
        return placed + [each for packet in rest for each in self._timeline.add(packet, self._codec(packet))]

    def _codec(self, packet: Packet) -> Codec | None:
        return self._codecs.get(packet.payload_type) if packet.payload else None
