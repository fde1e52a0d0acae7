"""A summary as rows of text, for the terminal and for the report."""

from ..harness.intervals import Estimate
from ..harness.metrics import METRICS
from ..harness.tables import aligned, figure, microseconds
from . import FAIR_PEERS
from .summary import Comparison, Summary

_BANDS = {8000: "8 kHz G.711, narrow-band PESQ", 16000: "16 kHz, wide-band PESQ", 48000: "48 kHz, wide-band PESQ"}


def describe_speech(summary: Summary) -> str:
    band = _BANDS[summary.sample_rate]
    return f"{summary.clips} clips of {summary.speakers} speakers ({summary.seconds / 60:.1f} min), {band}"


def score_rows(summary: Summary, comparison: Comparison) -> list[list[str]]:
    rows = [["", *(METRICS[metric].title for metric in summary.metrics), "CPU us: lost", "received"]]
    for name, standing in comparison.systems.items():
        scores = [
            figure(standing.scores[metric].mean if metric in standing.scores else None, METRICS[metric].decimals)
            for metric in summary.metrics
        ]
        rows.append([name, *scores, microseconds(standing.cpu.lost_us), microseconds(standing.cpu.received_us)])
    return rows


def margin_text(margin: Estimate | None, metric: str) -> str:
    if margin is None:
        return "-"
    decimals = METRICS[metric].decimals
    interval = "" if margin.half_width is None else f" +-{figure(margin.half_width, decimals)}"
    return figure(margin.mean, decimals, "+") + interval


def margin_rows(summary: Summary, comparison: Comparison, other: str) -> list[list[str]]:
    """Of each system that has a margin over `other`."""
    return [
        [name, *(margin_text(margins.get(metric), metric) for metric in summary.metrics)]
        for name, standing in comparison.systems.items()
        if (margins := standing.margins if other == comparison.reference else standing.fair_margins.get(other))
    ]


def remarks(summary: Summary, comparison: Comparison) -> list[str]:
    """What was left out, and why."""
    missing = [f"{name} is missing: {reason}" for name, reason in comparison.missing.items()]
    return missing + [
        f"{METRICS[metric].title} could score {count} of the {summary.clips} clips"
        for metric, count in comparison.clips_scored.items()
        if count < summary.clips
    ]


def format_summary(summary: Summary, each_condition: bool = False) -> str:
    singles = [single for single in summary.conditions if each_condition and single not in summary.means]
    blocks = [f"{describe_speech(summary)}\n{summary.machine}"]
    for comparison in (*singles, *summary.means):
        blocks.append(
            f"{comparison.title}: {comparison.loss_rate:.1%} lost\n{aligned(score_rows(summary, comparison))}"
        )
        for other in (comparison.reference, *(peer for peer in FAIR_PEERS if peer != comparison.reference)):
            if rows := margin_rows(summary, comparison, other):
                header = ["", *(METRICS[metric].title for metric in summary.metrics)]
                blocks.append(f"Margin over {other}, with paired 95% intervals\n{aligned([header, *rows])}")
        blocks.append("\n".join(remarks(summary, comparison)))
    blocks.append(aligned([list(item) for item in summary.systems.items()], labels=2))
    return "\n\n".join(filter(None, blocks))
