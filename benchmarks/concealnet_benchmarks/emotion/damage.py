"""What is done to a recording before an emotion model hears it."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from concealnet import Concealer
from concealnet.dsp.pcm import MODEL_RATE, Samples
from concealnet.plc.concealer import play_through
from concealnet_data.simulation.degrade import Surroundings, landline, telephone
from concealnet_data.simulation.markov import MarkovLoss
from concealnet_data.tables.traces import Flags, packet_samples

from ..peers.baselines import linear_interpolation, zero_fill

Damage = Callable[[Samples, np.random.Generator], Samples]

CLEAN = "clean"
UNCONCEALED = ("zero fill", "interpolation")  # how the baselines' conditions end
_GAIN_DB = -12
_SNR_DB = 10


def damages(
    concealer: Concealer, chains: Sequence[MarkovLoss], packet_ms: float, surroundings: Surroundings
) -> dict[str, Damage]:
    """Given generators in the same state, each way of filling gaps meets the same losses."""
    packet = round(packet_samples(MODEL_RATE, packet_ms))

    def lossy(
        fill: Callable[[Samples, Flags], Samples], chain: MarkovLoss, audio: Samples, rng: np.random.Generator
    ) -> Samples:
        return fill(audio, chain.samples(len(audio), packet, rng))

    fills: dict[str, Callable[[Samples, Flags], Samples]] = {
        "concealed": lambda audio, lost: play_through(concealer.stream(), audio, lost),
        "zero fill": zero_fill,
        "interpolation": linear_interpolation,
    }
    found: dict[str, Damage] = {CLEAN: lambda audio, _: audio}
    for chain in chains:
        found |= {
            f"loss {chain.p_l:g},{chain.p_n:g}: {name}": partial(lossy, fill, chain) for name, fill in fills.items()
        }
    found[f"gain {_GAIN_DB} dB"] = lambda audio, _: np.rint(audio * 10 ** (_GAIN_DB / 20) * 32768).astype(np.int16)
    found["G.711 at 8 kHz"] = lambda audio, _: telephone(audio, companded=True)
    found["landline, 300 to 3400 Hz"] = lambda audio, _: landline(audio).clip(-1, 1)
    if surroundings.noise:
        found[f"noise at {_SNR_DB} dB"] = lambda audio, rng: surroundings.with_noise(audio, _SNR_DB, rng).clip(-1, 1)
    if surroundings.rooms:
        found["room"] = lambda audio, rng: surroundings.in_room(audio, rng).clip(-1, 1)
    return found
