"""The paper's Figures 3 to 7, from our results."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet.emotion.profile import BLOCK_SECONDS

from .report import PAPER_CCC, TESTED_CONDITIONS, Report
from .trials import RAW, TRAINING_SHARES


def _boxes(axes: Axes, report: Report, dimension: int, methods: Sequence[str]) -> None:
    tested = [name for name in TESTED_CONDITIONS if name in report.conditions]
    for offset, method in enumerate(methods):
        axes.boxplot(
            [report.scores(method, [name])[:, dimension] for name in tested],
            positions=np.arange(len(tested)) * (len(methods) + 1) + offset,
            widths=0.8,
            patch_artist=True,
            boxprops={"facecolor": f"C{offset}"},
            medianprops={"color": "black"},
        )["boxes"][0].set_label(method)
    axes.set_xticks(np.arange(len(tested)) * (len(methods) + 1) + (len(methods) - 1) / 2, tested)


def _median_track(axes: Axes, report: Report, dimension: int) -> None:
    order = report.scores("SGP", [RAW])[:, dimension].argsort()
    trial = report.trials[order[len(order) // 2]]
    times = np.arange(len(trial.labels)) * BLOCK_SECONDS
    axes.plot(times, np.array(trial.labels)[:, dimension], "k", label="label")
    axes.plot(times, np.array(trial.estimates)[:, dimension], label=f"SGP, CCC {trial.ccc[RAW]['SGP'][dimension]:.2f}")
    axes.set_xlabel("seconds")


def _bars(axes: Axes, report: Report, dimension: int) -> None:
    places = np.arange(len(report.conditions))
    for offset, method in enumerate(("SSP", "SGP", "profile")):
        heights = [report.scores(method, [name])[:, dimension].mean() for name in report.conditions]
        axes.bar(places + (offset - 1) * 0.28, heights, 0.28, label=method)
    for style, (kind, values) in zip(("--", ":"), PAPER_CCC.items(), strict=True):
        axes.axhline(values[dimension], color="k", linestyle=style, label=f"paper, {kind}")
    axes.set_xticks(places, [name.removeprefix("noise ") for name in report.conditions])


def plot_report(path: Path, report: Report) -> None:
    figure = Figure((12, 14), layout="constrained")
    figure.suptitle(report.source)
    titles = ("3: SYNC and denoising", "4: the median speaker", "5: smoothing", "6: PLS and SVR", "7: training size")
    for dimension, column in enumerate(figure.subplots(len(titles), len(DIMENSIONS)).T):
        _boxes(column[0], report, dimension, ("SP", "GP", "SGP"))
        _median_track(column[1], report, dimension)
        _bars(column[2], report, dimension)
        _boxes(column[3], report, dimension, ("SGP", "SVR"))
        curve = np.mean([trial.by_training_share for trial in report.trials], axis=0)
        column[4].plot(TRAINING_SHARES, curve[:, dimension], "o-", label="SGP")
        column[4].set_xlabel("share of the track used for training")
        for axes, title in zip(column, titles, strict=True):
            axes.set(
                title=f"Fig. {title} ({DIMENSIONS[dimension]})",
                ylabel=DIMENSIONS[dimension] if axes is column[1] else "CCC",
            )
            axes.legend(fontsize="small", ncols=3)
    figure.savefig(path, dpi=80)
