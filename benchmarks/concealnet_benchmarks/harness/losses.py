"""How a benchmark damages speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from concealnet.dsp.pcm import Pcm
from concealnet.errors import InputError
from concealnet_data.simulation.markov import STANDARD_CHAINS, MarkovLoss
from concealnet_data.tables.traces import PACKET_MS, RecordedLoss, packet_count, read_trace

from .call import Call


@dataclass(frozen=True)
class Condition:
    loss: MarkovLoss | RecordedLoss
    packet_ms: float = PACKET_MS
    snr_db: float | None = None  # None for clean speech

    @property
    def setting(self) -> str:
        speech = "clean speech" if self.snr_db is None else f"noise at {self.snr_db:g} dB SNR"
        return f"{self.packet_ms:g} ms packets, {speech}"

    @property
    def loss_kind(self) -> str:
        return "chain" if isinstance(self.loss, MarkovLoss) else "trace"

    def call(self, audio: Pcm, sample_rate: int, rng: np.random.Generator) -> Call:
        lost = self.loss.packets(packet_count(len(audio), sample_rate, self.packet_ms), rng)
        return Call(audio, sample_rate, self.packet_ms, lost)


def all_conditions(
    chains: Sequence[MarkovLoss], traces: Sequence[Path], packets_ms: Sequence[float], snrs_db: Sequence[float | None]
) -> tuple[Condition, ...]:
    """Every combination. A folder among `traces` stands for its .txt files. With no loss given, the standard chains."""
    recorded = [RecordedLoss(path.stem, read_trace(path)) for path in _trace_files(traces)]
    losses: list[MarkovLoss | RecordedLoss] = [*chains, *recorded]
    combinations = product(snrs_db, packets_ms, losses or STANDARD_CHAINS)
    return tuple(dict.fromkeys(Condition(loss, packet_ms, snr_db) for snr_db, packet_ms, loss in combinations))


def _trace_files(locations: Sequence[Path]) -> list[Path]:
    files = []
    for location in locations:
        found = sorted(location.glob("*.[tT][xX][tT]")) if location.is_dir() else [location]
        if not found:
            raise InputError(f"{location} holds no traces (.txt files)")
        files += found
    return files
