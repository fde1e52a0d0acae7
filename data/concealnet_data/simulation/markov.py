"""The two-state Markov model of packet loss (the ConcealNet paper's Figure 2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from concealnet.errors import InputError


@dataclass(frozen=True)
class MarkovLoss:
    """`p_l` and `p_n` are the chances of staying in the loss state and in the no-loss state."""

    p_l: float
    p_n: float

    def __post_init__(self) -> None:
        if not (0 <= self.p_l <= 1 and 0 <= self.p_n <= 1):
            raise InputError(f"p_L and p_N are chances from 0 to 1, not {self.p_l} and {self.p_n}")

    def __str__(self) -> str:
        return f"({self.p_l:g}, {self.p_n:g})"

    @property
    def loss_rate(self) -> float:
        return 0.0 if self.p_n == 1 else (1 - self.p_n) / (2 - self.p_l - self.p_n)

    def packets(self, count: int, rng: "np.random.Generator") -> NDArray[np.bool_]:
        """One flag for each packet, True where lost. The first is received."""
        lost = [False] * count
        for index, draw in enumerate(rng.random(count).tolist()[1:], 1):
            lost[index] = draw < self.p_l if lost[index - 1] else draw >= self.p_n
        return np.array(lost, bool)

    def samples(self, count: int, packet_samples: int, rng: "np.random.Generator") -> NDArray[np.bool_]:
        """One flag for each sample, True where its packet is lost."""
        return np.repeat(self.packets(-(-count // packet_samples), rng), packet_samples)[:count]


STANDARD_CHAINS = (MarkovLoss(0.1, 0.9), MarkovLoss(0.5, 0.9), MarkovLoss(0.8, 0.95))
