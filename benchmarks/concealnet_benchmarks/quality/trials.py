"""Plays every passage through every system in every condition, and scores what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from concealnet.dsp.pcm import Floats
from concealnet.errors import InputError, MissingExtraError
from concealnet_data.progress import tqdm
from concealnet_data.tables.traces import Flags

from ..harness import USUAL_METRICS
from ..harness.call import Call, UnavailableError
from ..harness.clips import Line, Passage
from ..harness.losses import Condition
from ..harness.machine import fresh_processes
from ..harness.metrics import METRICS
from .systems import Lineup, load_systems

_WARM_UP_PACKETS = 8


@dataclass(frozen=True)
class Plan:
    lineup: Lineup
    conditions: tuple[Condition, ...]
    metrics: tuple[str, ...] = USUAL_METRICS
    line: Line = field(default_factory=Line)
    reference: str | None = None  # the system that margins are taken over; by default the strongest peer that runs


@dataclass(frozen=True)
class Trial:
    """One passage in one condition. Each mapping is by system."""

    lost: Flags
    scores: dict[str, list[float]] = field(default_factory=dict)  # in the order of the plan's metrics
    cpu_us: dict[str, Floats] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)


def run_trials(plan: Plan, passages: Sequence[Passage], jobs: int | None = None) -> list[list[Trial]]:
    """[passages, conditions]. `jobs` is the number of processes, one for each core by default."""
    _check(plan, passages[0])
    with fresh_processes(jobs) as pool:
        trials = pool.map(partial(_passage_trials, plan), passages)
        return list(tqdm(trials, "Scoring", len(passages), unit="clip", leave=False, disable=None))


def _check(plan: Plan, passage: Passage) -> None:
    """Finds a user's mistake before the long part."""
    for metric in (METRICS[name] for name in plan.metrics):
        if not metric.installed:
            raise MissingExtraError(metric.title, metric.extra)
    if "high-band" in plan.metrics and not plan.line.full_band:
        raise InputError("the metric high-band needs --full-band")
    systems = load_systems(plan.lineup)
    if plan.reference not in (None, *systems.play, *systems.missing):
        raise InputError(f"the reference {plan.reference!r} is not in this run, which has {', '.join(systems.play)}")
    for condition in plan.conditions:
        call = plan.line.call(passage, condition)
        if plan.reference:
            missing = systems.missing | _trial(replace(plan, metrics=()), call).missing
            if plan.reference in missing:
                raise InputError(f"the reference {plan.reference} is missing: {missing[plan.reference]}")


def _passage_trials(plan: Plan, passage: Passage) -> list[Trial]:
    _warm_up(plan.lineup, plan.line.sample_rate)
    return [_trial(plan, plan.line.call(passage, condition)) for condition in plan.conditions]


@cache
def _warm_up(lineup: Lineup, sample_rate: int) -> None:
    """Keeps work that is done once in a process out of the times."""
    noise = np.random.default_rng(0).integers(-999, 999, _WARM_UP_PACKETS * sample_rate // 50, np.int16)
    _trial(Plan(lineup, (), ()), Call(noise, sample_rate, 20, np.arange(_WARM_UP_PACKETS) % 3 == 2))


def _trial(plan: Plan, call: Call) -> Trial:
    trial = Trial(call.lost)
    for name, play in load_systems(plan.lineup).play.items():
        try:
            playout = play(call)
        except UnavailableError as error:
            trial.missing[name] = str(error)
            continue
        trial.scores[name] = [METRICS[metric].of(call, playout) for metric in plan.metrics]
        if playout.cpu_us is not None:
            trial.cpu_us[name] = playout.cpu_us
    return trial
