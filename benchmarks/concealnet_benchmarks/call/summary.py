"""Means of the trials, and our margins over NetEQ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..harness.intervals import Estimate, estimate
from ..harness.metrics import METRICS
from ..harness.tables import aligned, figure
from .senders import SENDERS
from .trials import DELAY, NETEQ, OURS, Plan, Trial

MEAN, MARGIN = "mean", "difference"


@dataclass(frozen=True)
class Row:
    codec: str
    network: str  # or the mean of all
    receiver: str  # or ours less NetEQ's, call by call
    scores: dict[str, Estimate | None]


def summarize(plan: Plan, trials: Sequence[Trial]) -> list[Row]:
    rows = []
    for codec in plan.codecs:
        for network in (*plan.networks, MEAN):
            chosen = [each for each in trials if each.codec == codec and network in (each.network, MEAN)]
            speakers = np.array([each.speaker for each in chosen if each.receiver == OURS])
            values = {
                receiver: np.array([list(each.scores.values()) for each in chosen if each.receiver == receiver])
                for receiver in dict.fromkeys(each.receiver for each in chosen)
            }
            if NETEQ in values:
                values[MARGIN] = values[OURS] - values[NETEQ]
            for receiver, table in values.items():
                scored = zip(chosen[0].scores, table.T, ~np.isnan(table.T), strict=True)
                scores = {
                    name: estimate(each[ok], list(speakers[ok])) if ok.any() else None for name, each, ok in scored
                }
                rows.append(Row(codec, network, receiver, scores))
    return rows


def title(name: str) -> str:
    return "Delay ms" if name == DELAY else METRICS[name].title


def format_rows(rows: Sequence[Row]) -> str:
    table = [["Codec", "Network", "Receiver", *map(title, rows[0].scores)]]
    for row in rows:
        if row.receiver != MARGIN or row.network == MEAN:
            cells = [_cell(name, score, row.receiver == MARGIN) for name, score in row.scores.items()]
            table.append([SENDERS[row.codec].title, row.network, row.receiver, *cells])
    return aligned(table, labels=3)


def _cell(name: str, score: Estimate | None, is_margin: bool) -> str:
    decimals = 0 if name == DELAY else METRICS[name].decimals
    if score is None or not is_margin:
        return figure(score.mean if score else None, decimals)
    return f"{figure(score.mean, decimals, '+')} ±{figure(score.half_width, decimals)}"
