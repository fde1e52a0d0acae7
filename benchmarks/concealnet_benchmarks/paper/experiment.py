"""Conceals recordings under the paper's nine chains, and scores the audio and the emotion read from it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from concealnet import Concealer
from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import Floats
from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet.emotion.model import EmotionModel
from concealnet.errors import ModelError
from concealnet.loading import load_as
from concealnet.nn.cell import FRAME_SAMPLES
from concealnet.plc.concealer import play_through
from concealnet_data.audio.reading import read_mono
from concealnet_data.corpora.corpus import Clip
from concealnet_data.corpora.ratings import RatedClip
from concealnet_data.progress import tqdm

from ..emotion.scores import agreement, rated_pairs
from ..peers.baselines import linear_interpolation, zero_fill
from . import wrapper
from .published import BIDIRECTIONAL, CHAINS, FORWARD, LINEAR, ORIGINAL, PUBLISHED, UNSTRESSED, ZERO

_BATCH_SECONDS = 60  # of recordings, each of which is concealed under every chain at once
AnyClip = TypeVar("AnyClip", bound=Clip)
Figures = Mapping[str, Mapping[str, Sequence[float]]]  # by measure and by system: CCC in per cent, for each chain


@dataclass(frozen=True)
class Systems:
    model: Concealer
    unstressed: Concealer | None
    others: Mapping[str, Concealer]

    @classmethod
    def of(cls, model: str, unstressed: str | None, others: Sequence[str]) -> "Systems":
        streamed = {name: load_as(Concealer, name) for name in others}
        return cls(_papers_cell(model), _papers_cell(unstressed) if unstressed else None, streamed)

    def outputs(self, lossy: Sequence[wrapper.Lossy]) -> Iterator[tuple[str, Sequence[Floats]]]:
        yield ZERO, [zero_fill(*one) for one in lossy]
        yield LINEAR, [linear_interpolation(*one) for one in lossy]
        yield FORWARD, (forwards := wrapper.forward(self.model, lossy))
        yield BIDIRECTIONAL, wrapper.averaged(forwards, wrapper.backward(self.model, lossy))
        if self.unstressed:
            yield UNSTRESSED, wrapper.forward(self.unstressed, lossy)
        # As in Eq. 3, received samples stay as they are, so the cross-fade after a gap is left out.
        for name, model in self.others.items():
            yield f"{name} live", [np.where(lost, play_through(model.stream(), x, lost), x) for x, lost in lossy]
            yield f"{name} offline", [np.where(lost, model.repair(x, lost), x) for x, lost in lossy]


@dataclass(frozen=True)
class Results:
    chains: list[tuple[float, float]]
    lost_percent: list[float]
    recordings: dict[str, int]  # how many were scored for audio, and for emotion
    ours: Figures
    published: Figures


def run_experiment(
    systems: Systems, speech: Sequence[Clip], rated: Sequence[RatedClip], emotion: EmotionModel | None, seed: int
) -> Results:
    """Audio scores the mean of each recording's CCC. Emotion, if there is a model, scores one CCC over all."""
    audio, shares = defaultdict(list), defaultdict(list)
    for system, chain, _, (sent, lost), played in _trials(systems, speech, "Audio", seed):
        audio[system, chain].append(ccc(sent, played))
        shares[chain].append(lost.mean())
    scores = {("audio", *key): float(np.mean(values)) for key, values in audio.items()}
    if emotion:
        scores |= _emotion_scores(systems, rated, emotion, seed)
    ours: defaultdict[str, dict[str, list[float]]] = defaultdict(dict)
    for measure, system, _ in scores:
        ours[measure][system] = [100 * scores[measure, system, chain] for chain in range(len(CHAINS))]
    return Results(
        [(chain.p_l, chain.p_n) for chain in CHAINS],
        [100 * float(np.mean(values)) for values in shares.values()],
        {"audio": len(speech), "emotion": len(rated)},
        dict(ours),
        PUBLISHED,
    )


def _emotion_scores(
    systems: Systems, clips: Sequence[RatedClip], emotion: EmotionModel, seed: int
) -> dict[tuple[str, str, int], float]:
    pairs = defaultdict(list)
    for system, chain, clip, _, played in _trials(systems, clips, "Emotion", seed):
        pairs[system, chain].append(rated_pairs(clip, emotion.track(played.clip(-1, 1)), emotion.step_samples))
    clean = [rated_pairs(clip, emotion.track(read_mono(clip.path)), emotion.step_samples) for clip in clips]
    return {
        (dimension, *key): score
        for key, parts in (pairs | {(ORIGINAL, chain): clean for chain in range(len(CHAINS))}).items()
        for dimension, score in zip(DIMENSIONS, agreement(np.concatenate(parts)), strict=True)
    }


def _trials(
    systems: Systems, clips: Sequence[AnyClip], title: str, seed: int
) -> Iterator[tuple[str, int, AnyClip, wrapper.Lossy, Floats]]:
    """Each system's output under each chain. Recordings of like length go together, so that little is padding."""
    ordered, rng = sorted(clips, key=lambda clip: clip.seconds), np.random.default_rng(seed)
    batches = defaultdict(list)
    for clip, end in zip(ordered, np.cumsum([clip.seconds for clip in ordered]), strict=True):
        batches[end // _BATCH_SECONDS].append(clip)
    for batch in tqdm(batches.values(), title, unit="batch", leave=False, disable=None):
        cases, lossy = [], []
        for clip in batch:
            audio = read_mono(clip.path)
            audio = audio[: len(audio) - len(audio) % FRAME_SAMPLES]  # so that both directions share the frames
            for index, chain in enumerate(CHAINS):
                cases.append((index, clip))
                lossy.append((audio, chain.samples(len(audio), FRAME_SAMPLES, rng)))
        for system, outputs in systems.outputs(lossy):
            for (index, clip), damaged, played in zip(cases, lossy, outputs, strict=True):
                yield system, index, clip, damaged, played


def _papers_cell(name: str) -> Concealer:
    model = load_as(Concealer, name, "numpy")
    if model.manifest["cell"] != "lstm":
        raise ModelError(f"{name} is not the paper's cell, so it has no bare wrapper; give it to --also instead")
    return model
