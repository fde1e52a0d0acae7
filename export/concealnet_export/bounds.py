"""What a variant loses against float, and how much it may lose before it is no longer picked unasked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import MODEL_RATE
from concealnet.emotion.end_to_end import EndToEnd
from concealnet.nn.model import Model
from concealnet.nn.ops import Array
from concealnet.plc.concealer import Concealer, play_through
from concealnet_data.simulation.markov import STANDARD_CHAINS

BOUNDS = {"audio_ccc": 0.002, "pesq": 0.03, "two_sided_pesq": 0.03, "arousal_ccc": 0.01, "valence_ccc": 0.01}
_PACKET_SAMPLES = 320
_CALL_SAMPLES = 10 * MODEL_RATE


def within_bounds(losses: Mapping[str, float | None]) -> bool:
    """NaN is out of bounds. None is a loss that does not apply."""
    return all((loss := losses.get(name)) is None or loss <= bound for name, bound in BOUNDS.items())


@dataclass(frozen=True)
class Fidelity:
    """`scores` rate the concealed audio, if the model conceals. `emotion` is [readings, 2], if it listens."""

    scores: Mapping[str, float]
    emotion: Array | None

    @classmethod
    def of(cls, model: Model, speech: Array, emotion: Array | None) -> "Fidelity":
        calls = list(_lossy_calls(speech))
        if isinstance(model, Concealer):
            live = [(sent, play_through(model.stream(), sent, lost)) for sent, lost in calls]
            two_sided = {"two_sided_pesq": _mean_pesq([(sent, model.repair(sent, lost)) for sent, lost in calls])}
        elif isinstance(model, EndToEnd):
            live, two_sided = [(sent, model.run(sent * ~lost, lost)[0]) for sent, lost in calls], {}
        else:
            return cls({}, emotion)
        return cls({"audio_ccc": ccc(*np.concatenate(live, axis=1)), "pesq": _mean_pesq(live), **two_sided}, emotion)

    def losses(self, variant: "Fidelity") -> dict[str, float]:
        """With no raters at hand, emotion loses whatever it lacks of full concordance with float."""
        losses = {name: score - variant.scores[name] for name, score in self.scores.items()}
        if self.emotion is not None and variant.emotion is not None:
            for name, ours, theirs in zip(
                ("arousal_ccc", "valence_ccc"), self.emotion.T, variant.emotion.T, strict=True
            ):
                losses[name] = ccc(ours, ours) - ccc(ours, theirs)
        return losses


def _mean_pesq(calls: Sequence[tuple[Array, Array]]) -> float:
    """Where it finds no speech, PESQ gives a code below zero, and does so for each variant."""
    from pesq import PesqError, pesq  # The benchmarks read the bounds, and can do without it.

    return float(np.mean([max(pesq(MODEL_RATE, *call, on_error=PesqError.RETURN_VALUES), 1.0) for call in calls]))


def _lossy_calls(speech: Array) -> Iterator[tuple[Array, Array]]:
    """(sent, lost) under each chain."""
    rng, length = np.random.default_rng(1), min(len(speech), _CALL_SAMPLES)
    for chain, sent in zip(STANDARD_CHAINS, np.resize(speech, (len(STANDARD_CHAINS), length)), strict=True):
        yield sent, chain.samples(length, _PACKET_SAMPLES, rng)
