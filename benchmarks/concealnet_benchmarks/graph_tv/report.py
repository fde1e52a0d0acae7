"""The experiment as a whole, and its results beside the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import ttest_rel

from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet_data.corpora.constructed import PLANTED_LAG_SECONDS
from concealnet_data.corpora.ratings import RatedClip
from concealnet_data.progress import tqdm
from concealnet_data.tables.labels import Doubles

from ..harness.machine import describe_machine
from ..harness.tables import aligned, figure
from .speed import ALPHA, DENSE_FRAMES, FIT_SECONDS, NEIGHBOURS, Speed, measure_speed
from .trials import RAW, TRAINING_SHARES, Degradation, Trial, load_track, run_trial

# What the paper reports on RECOLA, as (arousal, valence).
PAPER_GAINS = {("SGP", "GP"): (0.271, 0.137), ("SGP", "SP"): (0.101, 0.086)}
PAPER_CCC = {"convolutive": (0.705, 0.418), "additive": (0.631, 0.216)}
PAPER_LAG_SECONDS = (3.75, 8.75)
PAPER_P_VALUES = {
    ("SP", "GP"): (("1e-6", "0.005", "1e-7"), ("ns", "0.01", "0.005")),
    ("SP", "SGP"): (("1e-7", "0.005", "5e-4"), ("1e-4", "0.001", "1e-4")),
    ("GP", "SGP"): (("1e-17", "1e-7", "1e-12"), ("5e-5", "5e-6", "1e-6")),
}
TESTED_CONDITIONS = (RAW, "room", "noise 12 dB")  # for the paper's raw, classroom, and restaurant at 12 dB
_LEGEND = (
    "P: PLS regression alone. S: SYNC. G: graph denoiser. SSP: a 2 s moving average in its place. SVR: SGP with SVR.\n"
    "profile: what `concealnet profile fit` makes, offline. live: its stream. +emotion: with --with-emotion."
)


@dataclass(frozen=True)
class Report:
    source: str
    trials: list[Trial]
    speed: Speed
    machine: str

    @property
    def conditions(self) -> list[str]:
        return list(self.trials[0].ccc)

    def scores(self, method: str, conditions: Sequence[str]) -> Doubles:
        """[speakers, 2]: the CCC, averaged over `conditions`."""
        return np.array([np.mean([one.ccc[name][method] for name in conditions], axis=0) for one in self.trials])

    def p_values(self, first: str, second: str, conditions: Sequence[str]) -> Doubles:
        """Of the paired t-test over the speakers."""
        return np.asarray(ttest_rel(self.scores(first, conditions), self.scores(second, conditions)).pvalue)


def run_experiment(
    tracks: Sequence[Sequence[RatedClip]], degradation: Degradation, with_emotion: bool, seed: int
) -> Report:
    progress = tqdm(tracks, "Speakers", leave=False)
    trials = [run_trial(clips, degradation, with_emotion, [seed, index]) for index, clips in enumerate(progress)]
    kind = "constructed from acted clips" if any(trial.constructed for trial in trials) else "recorded"
    source = f"{len(trials)} tracks, {kind}; {degradation.microphone_kind} microphone"
    speed = measure_speed(*load_track(tracks[0], np.random.default_rng(seed)))
    return Report(source, trials, speed, describe_machine())


def _pair(values: Sequence[float] | Doubles, decimals: int = 3, sign: str = "") -> str:
    return " / ".join(figure(value, decimals, sign) for value in values)


def _method_table(report: Report, dimension: int) -> str:
    methods = list(report.trials[0].ccc[RAW])
    groups = {name: [name] for name in report.conditions} | {"mean": report.conditions}
    rows = [
        [label, *(figure(report.scores(method, names)[:, dimension].mean(), 3) for method in methods)]
        for label, names in groups.items()
    ]
    return aligned([[f"{DIMENSIONS[dimension]} CCC", *methods], *rows])


def _comparison(report: Report) -> str:
    every, rows = report.conditions, [["arousal / valence", "here", "paired p", "paper, on RECOLA"]]
    gains = {"SYNC": ("SGP", "GP"), "denoiser": ("SGP", "SP"), "graph over moving average": ("SGP", "SSP")}
    gains |= {"PLS over SVR": ("SGP", "SVR"), "profile over SGP": ("profile", "SGP"), "streaming": ("live", "profile")}
    if "+emotion" in report.trials[0].ccc[RAW]:
        gains["shipped model's readings"] = ("+emotion", "profile")
    for label, pair in gains.items():
        gain = (report.scores(pair[0], every) - report.scores(pair[1], every)).mean(axis=0)
        chances = " / ".join(f"{p:.1g}" for p in report.p_values(*pair, every))
        rows.append([f"gain: {label}", _pair(gain, sign="+"), chances, _pair(PAPER_GAINS.get(pair, ()), sign="+")])
    additive = [name for name in every if name.startswith("noise")]
    for label, names in (("convolutive", [name for name in every[1:] if name not in additive]), ("additive", additive)):
        rows.append(
            [f"SGP, {label} noise", _pair(report.scores("SGP", names).mean(axis=0)), "", _pair(PAPER_CCC[label])]
        )
    lags = np.array([trial.lag_seconds for trial in report.trials])
    rows.append(["reaction lag, s (median here)", _pair(np.median(lags, axis=0), 1), "", _pair(PAPER_LAG_SECONDS, 2)])
    if report.trials[0].constructed:
        rows.append(["planted lag, s", _pair(PLANTED_LAG_SECONDS, 1), "", ""])
        rows.append(["median miss, s", _pair(np.median(np.abs(lags - PLANTED_LAG_SECONDS), axis=0), 1), "", ""])
    curve = np.mean([trial.by_training_share for trial in report.trials], axis=0)
    rows += [
        [f"SGP trained on {share:.0%}", _pair(row), "", ""] for share, row in zip(TRAINING_SHARES, curve, strict=True)
    ]
    return aligned(rows)


def _t_tests(report: Report) -> str:
    tested = [(index, name) for index, name in enumerate(TESTED_CONDITIONS) if name in report.conditions]
    rows = [["paired t-test: p (paper's bound)", *(name for _, name in tested)]]
    for dimension, label in enumerate(DIMENSIONS):
        for pair, bounds in PAPER_P_VALUES.items():
            cells = [f"{report.p_values(*pair, [name])[dimension]:.1g} ({bounds[dimension][i]})" for i, name in tested]
            rows.append([f"{label}: {' vs '.join(pair)}", *cells])
    return aligned(rows)


def _costs(report: Report) -> str:
    speed, delays = report.speed, [trial.delay_seconds for trial in report.trials]
    gap = np.abs([np.subtract(ccc["live"], ccc["profile"]) for trial in report.trials for ccc in trial.ccc.values()])
    banded = ", ".join(f"{frames:,} frames {seconds * 1000:.1f} ms" for frames, seconds in speed.banded.items())
    return (
        f"Denoiser (K = {NEIGHBOURS}, alpha = {ALPHA:g}): {banded}.\n"
        f"Dense Eq. 5 at {DENSE_FRAMES:,} frames: {speed.dense / speed.banded[DENSE_FRAMES]:.0f} times as long, "
        f"and at most {speed.largest_difference:.0e} apart.\n"
        f"Fitting {FIT_SECONDS} s of audio: {speed.fit:.1f} s. Streaming: {speed.core_share:.2%} of a core, "
        f"{min(delays):g} to {max(delays):g} s late,\nand {gap.mean():.3f} CCC from offline on average, "
        f"{gap.max():.3f} at worst. CPU times on {report.machine}."
    )


def format_report(report: Report) -> str:
    tables = [_method_table(report, dimension) for dimension in range(len(DIMENSIONS))]
    opening = f"{report.source}. Each is fitted on its first half, and scored on its second.\n{_LEGEND}"
    return "\n\n".join([opening, *tables, _comparison(report), _t_tests(report), _costs(report)])
