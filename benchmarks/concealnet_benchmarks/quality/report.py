"""A summary as one HTML page, with an example to listen to."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from concealnet_apps.demo.listening import listening
from concealnet_apps.demo.rendering import render

from ..harness.call import UnavailableError
from ..harness.clips import Passage
from ..harness.metrics import METRICS
from ..harness.tables import figure, microseconds
from . import PEERS
from .summary import Comparison, Summary
from .systems import load_systems
from .table import describe_speech, margin_text, remarks
from .trials import Plan


def report_page(plan: Plan, passages: Sequence[Passage], summary: Summary) -> str:
    """The example is the first passage in the middle condition, whatever it scored."""
    middle = len(plan.conditions) // 2
    call, takes = plan.line.call(passages[0], plan.conditions[middle]), {}
    for name, play in load_systems(plan.lineup).play.items():
        with suppress(UnavailableError):  # The table has said why.
            if (playout := play(call)).aligned:
                takes[name] = summary.systems[name], playout.audio
    return render(
        Path(__file__).with_name("quality.html"),
        metrics=METRICS,
        figure=figure,
        microseconds=microseconds,
        summary=summary,
        machine=summary.machine,
        speech=describe_speech(summary),
        ours=[name for name in summary.systems if name not in PEERS],
        example=f"{passages[0].name}: {summary.conditions[middle].title}",
        listening=listening(call.audio, call.lost_samples, call.sample_rate, takes),
        margin_text=margin_text,
        margin_reach=_margin_reach,
        remarks=remarks,
    )


def _margin_reach(comparison: Comparison, metric: str) -> float:
    """Half the width of an axis that holds every system's interval."""
    margins = [standing.margins[metric] for standing in comparison.systems.values() if metric in standing.margins]
    return max(abs(margin.mean) + (margin.half_width or 0) for margin in margins) or 1.0
