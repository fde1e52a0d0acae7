"""Senders that get their counters wrong in the ways that real ones do, for hypothesis to draw."""

from dataclasses import dataclass, field

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st

from rtp_calls import PACKET, encode_l16, rtp

KIND = 97  # L16 at 8 kHz
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40, phases=[Phase.generate])


@dataclass
class OddSender:
    """Each packet holds one value, its place in the call, so that a listener can tell which it heard."""

    sequence: int = 0
    timestamp: int = 0
    ticks_a_sample: int = 1
    seconds: float = 0.0
    packets: list = field(default_factory=list)  # (seconds, datagram)
    truth: list = field(default_factory=list)  # for each 20 ms: its value, 0 in a pause, or None if lost
    strays: int = 0
    faults: list = field(default_factory=list)

    def _repr_pretty_(self, printer, _):
        printer.text(f"OddSender with {self.faults}")

    def talk(self, count, lost=False):
        for _ in range(count):
            value = len(self.truth) + 1
            if not lost:
                self.packets.append((self.seconds, self._datagram(value, 0, 0)))
            self.truth.append(None if lost else value)
            self.jump(1, PACKET * self.ticks_a_sample)
            self.seconds += 0.02
        return self

    def lose(self, count):
        return self.talk(count, lost=True)

    def jump(self, numbers, ticks):
        self.sequence += numbers
        self.timestamp += ticks
        return self

    def pause(self, count, numbers=0, frozen=False):
        self.truth += [0] * count
        self.seconds += count * 0.02
        return self.jump(numbers, 0 if frozen else count * PACKET * self.ticks_a_sample)

    def stray(self, numbers):
        self.packets.append((self.seconds - 0.01, self._datagram(-1, numbers, numbers * PACKET)))
        self.strays += 1
        return self

    def _datagram(self, value, numbers, ticks):
        return rtp(self.sequence + numbers, self.timestamp + ticks, encode_l16(np.full(PACKET, value)), KIND)


def _either_way(least, most):
    return st.integers(least, most) | st.integers(-most, -least)


_EVENTS = st.one_of(
    st.tuples(st.just("lose"), st.integers(1, 60)),
    st.tuples(st.just("pause"), st.integers(10, 150)),
    st.tuples(st.just("pause"), st.integers(10, 150), st.sampled_from([0, 3000, -20]), st.just(True)),
    st.tuples(st.just("jump"), _either_way(1, 200) | _either_way(1, 30000), st.just(0)),
    st.tuples(st.just("jump"), st.just(0), _either_way(800, 16000) | _either_way(800, 2**31)),
    st.tuples(st.just("jump"), _either_way(12, 30000), _either_way(2**20, 2**31)),
    (st.integers(-700, -12) | st.integers(31, 700)).map(lambda packets: ("jump", packets, packets * PACKET)),
    st.tuples(st.just("stray"), _either_way(20, 30000)),
)


@st.composite
def odd_senders(draw):
    """A call with a few faults in it, each between stretches of ordinary packets."""
    sender = OddSender(draw(st.integers(0, 2**16)), draw(st.integers(0, 2**32))).talk(draw(st.integers(20, 120)))
    for name, *arguments in draw(st.lists(_EVENTS, min_size=1, max_size=4)):
        sender.faults.append((len(sender.truth), name, *arguments))
        getattr(sender, name)(*arguments).talk(draw(st.integers(60, 120)))
    return sender


def jittered(packets, most_seconds, seed=0):
    """In the order of arrival."""
    delays = np.random.default_rng(seed).uniform(0, most_seconds, len(packets))
    return sorted((seconds + delay, data) for (seconds, data), delay in zip(packets, delays, strict=True))
