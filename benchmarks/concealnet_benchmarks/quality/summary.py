"""From trials to means, paired margins and costs. `dataclasses.asdict` of a summary is the JSON output."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import concealnet
from concealnet.dsp.pcm import Floats
from concealnet_data.tables.traces import Flags

from ..harness.clips import Passage
from ..harness.intervals import Estimate, estimate
from ..harness.losses import Condition
from ..harness.machine import describe_machine
from ..harness.timing import PacketCost
from . import FAIR_PEERS, PEERS, REFERENCES
from .systems import load_systems
from .trials import Plan, Trial


@dataclass(frozen=True)
class Standing:
    """One system's results. A metric that no clip could be scored on is left out."""

    scores: dict[str, Estimate]
    margins: dict[str, Estimate]  # over the reference, clip by clip
    cpu: PacketCost
    fair_margins: dict[str, dict[str, Estimate]]  # a model's, by fair peer and then by metric


@dataclass(frozen=True)
class Comparison:
    title: str
    packet_ms: float
    snr_db: float | None
    losses: list[str]
    loss_rate: float
    reference: str
    clips_scored: dict[str, int]  # by metric
    systems: dict[str, Standing]
    missing: dict[str, str]


@dataclass(frozen=True)
class Summary:
    version: str
    machine: str
    sample_rate: int
    seed: int
    clips: int
    speakers: int
    seconds: float
    metrics: tuple[str, ...]
    systems: dict[str, str]  # with a description
    means: list[Comparison]  # over the chains, and over the traces, of each packet length and noise level
    conditions: list[Comparison]


def summarize(plan: Plan, passages: Sequence[Passage], trials: Sequence[Sequence[Trial]]) -> Summary:
    speakers = [passage.speaker for passage in passages]
    groups = defaultdict(list)
    for index, condition in enumerate(plan.conditions):
        groups[condition.setting, condition.loss_kind].append(index)

    def compare(indices: list[int]) -> Comparison:
        chosen = [[row[index] for index in indices] for row in trials]
        return _compare(plan, [plan.conditions[index] for index in indices], chosen, speakers)

    return Summary(
        concealnet.__version__,
        describe_machine(),
        plan.line.sample_rate,
        plan.line.seed,
        len(passages),
        len(set(speakers)),
        sum(passage.seconds for passage in passages),
        plan.metrics,
        load_systems(plan.lineup).descriptions,
        [compare(indices) for indices in groups.values()],
        [compare([index]) for index in range(len(plan.conditions))],
    )


def _compare(plan: Plan, conditions: list[Condition], trials: list[list[Trial]], speakers: list[str]) -> Comparison:
    systems, flat = load_systems(plan.lineup), [trial for row in trials for trial in row]
    missing = systems.missing | {name: reason for trial in flat for name, reason in trial.missing.items()}
    names = [name for name in systems.play if name not in missing]
    reference = next(name for name in (plan.reference, *reversed(REFERENCES), *names) if name in names)
    lost = np.concatenate([trial.lost for trial in flat])
    fair_peers = [name for name in FAIR_PEERS if name in names and name != reference]
    standings = {
        name: Standing({}, {}, _cost(flat, name, lost), {peer: {} for peer in fair_peers if name not in PEERS})
        for name in names
    }

    scores = np.array([[[trial.scores[name] for name in names] for trial in row] for row in trials])
    clips_scored = {}
    for metric, values in zip(plan.metrics, np.moveaxis(scores, -1, 0), strict=True):
        kept, by_clip = _clip_means(values, names)
        clips_scored[metric], clusters = len(kept), [speakers[clip] for clip in kept]
        for name, own in by_clip.items():
            standing = standings[name]
            standing.scores[metric] = estimate(own, clusters)
            for other, margins in {reference: standing.margins, **standing.fair_margins}.items():
                if other != name and other in by_clip:
                    margins[metric] = estimate(own - by_clip[other], clusters)

    first, losses = conditions[0], [str(condition.loss) for condition in conditions]
    listed = ", ".join(losses) if len(losses) <= 5 else f"({len(losses)} of them)"
    title = (
        f"{first.setting}, " + (f"mean over {first.loss_kind}s" if len(losses) > 1 else first.loss_kind) + f" {listed}"
    )
    return Comparison(
        title, first.packet_ms, first.snr_db, losses, float(lost.mean()), reference, clips_scored, standings, missing
    )


def _clip_means(values: Floats, names: list[str]) -> tuple[list[int], dict[str, Floats]]:
    """From one metric's [clips, conditions, systems]: the clips that count, and each system's mean for each of them.

    A system that the metric never scored is left out. A trial that any other lacks is left out for all.
    """
    scored = np.isfinite(values).sum(axis=(0, 1)) > 0
    usable = ~np.isnan(values[..., scored]).any(axis=2, keepdims=True) & scored.any()
    kept = np.flatnonzero(usable.any(axis=(1, 2)))
    means = np.mean(values[kept], axis=1, where=usable[kept]).T
    return kept.tolist(), {name: means[index] for index, name in enumerate(names) if scored[index] and len(kept)}


def _cost(trials: list[Trial], name: str, lost: Flags) -> PacketCost:
    if name not in trials[0].cpu_us:
        return PacketCost(None, None)
    return PacketCost.of(np.concatenate([trial.cpu_us[name] for trial in trials]), lost)
