"""A recording sent in packets, some of which are lost, and what a concealer makes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import Floats, Pcm, store_as_pcm
from concealnet_data.tables.traces import Flags, packet_edges


@dataclass(frozen=True)
class Call:
    audio: Pcm  # as it was sent
    sample_rate: int
    packet_ms: float
    lost: Flags  # one flag for each packet

    @cached_property
    def packets(self) -> list[tuple[int, int, bool]]:
        """(start, stop, lost) of each packet."""
        edges = self._edges.tolist()
        return list(zip(edges[:-1], edges[1:], self.lost.tolist(), strict=True))

    @cached_property
    def lost_samples(self) -> Flags:
        return np.repeat(self.lost, np.diff(self._edges).astype(np.intp))  # 32-bit Arm refuses int64 counts.

    @property
    def zero_filled(self) -> Pcm:
        return self.audio * ~self.lost_samples

    @property
    def _edges(self) -> NDArray[np.int64]:
        return packet_edges(np.arange(len(self.lost) + 1), len(self.audio), self.sample_rate, self.packet_ms)


@dataclass(frozen=True)
class Playout:
    audio: Pcm  # aligned with the call's audio: any delay is taken out
    cpu_us: Floats | None = None  # for each packet; NaN for one that was not timed
    aligned: bool = True  # False if audio was left out or added, which only some metrics allow


# Raises UnavailableError for a call that it cannot carry.
System = Callable[[Call], Playout]


class UnavailableError(Exception):
    """A peer or a metric is not installed, or cannot run in some condition. It is reported, and the rest goes on."""


def as_pcm(audio: Floats) -> Pcm:
    """Turns audio down if it would clip."""
    pcm = np.empty(len(audio), np.int16)
    store_as_pcm(audio / max(1.0, float(np.abs(audio).max(initial=0))), pcm)
    return pcm
