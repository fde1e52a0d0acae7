"""Networks that lose, delay and stall packets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from concealnet_data.simulation.markov import MarkovLoss

TICK_SECONDS = 0.01  # how much a receiver is asked for at a time
_JITTER_SHAPE = 1.5  # of a gamma distribution
_STALL_SECONDS = 0.08, 0.25
_TAIL_SECONDS = 1  # played after the last packet is sent

Ticks = list[list[bytes]]  # the datagrams that arrive before each tick


@dataclass(frozen=True)
class Network:
    loss: MarkovLoss
    mean_jitter_ms: float
    stall_chance: float  # for each packet; a stall holds every packet back until it ends

    def carry(self, datagrams: Sequence[bytes], packet_seconds: float, rng: np.random.Generator) -> Ticks:
        count = len(datagrams)
        sent, lost = np.arange(count) * packet_seconds, self.loss.packets(count, rng)
        jitter = rng.gamma(_JITTER_SHAPE, self.mean_jitter_ms / 1000 / _JITTER_SHAPE, count)
        stall_ends = np.where(rng.random(count) < self.stall_chance, sent + rng.uniform(*_STALL_SECONDS, count), 0)
        arrivals = np.maximum(sent + jitter, np.maximum.accumulate(stall_ends))
        ticks: Ticks = [[] for _ in range(round((count * packet_seconds + _TAIL_SECONDS) / TICK_SECONDS))]
        for index in np.argsort(arrivals, kind="stable"):
            if not lost[index]:
                ticks[int(np.ceil(arrivals[index] / TICK_SECONDS))].append(datagrams[index])
        return ticks


NETWORKS = {
    "lossy": Network(MarkovLoss(0.3, 0.92), 2, 0),
    "wifi": Network(MarkovLoss(0.3, 0.97), 8, 1 / 200),
    "mobile": Network(MarkovLoss(0.5, 0.96), 20, 1 / 400),
}
