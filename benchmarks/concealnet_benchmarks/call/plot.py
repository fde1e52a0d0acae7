"""Sound against delay, as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from .senders import SENDERS
from .summary import MEAN, Row, title
from .trials import DELAY, NETEQ, OURS

_COLOURS = {OURS: "C0", NETEQ: "C1"}


def plot_rows(path: Path, rows: Sequence[Row]) -> None:
    """A column of panels for each codec, and a row for each metric. Each point is one network."""
    rows = [row for row in rows if row.network != MEAN and row.receiver in _COLOURS]
    codecs, metrics = list(dict.fromkeys(row.codec for row in rows)), [name for name in rows[0].scores if name != DELAY]
    picture = Figure((1 + 2.4 * len(codecs), 0.6 + 2.2 * len(metrics)), layout="constrained")
    panels = picture.subplots(len(metrics), len(codecs), sharex=True, sharey="row", squeeze=False)
    points = {}
    for line, metric in zip(panels, metrics, strict=True):
        line[0].set_ylabel(title(metric))
        for row in rows:
            if (delay := row.scores[DELAY]) and (score := row.scores[metric]):
                axes, place = line[codecs.index(row.codec)], (delay.mean, score.mean)
                points[row.receiver] = axes.scatter(*place, color=_COLOURS[row.receiver])
                axes.annotate(row.network, place, (4, 2), textcoords="offset points", fontsize=7)
                axes.margins(0.2)
    for top, bottom, codec in zip(panels[0], panels[-1], codecs, strict=True):
        top.set_title(SENDERS[codec].title)
        bottom.set_xlabel("Mean delay, ms")
    panels[0, 0].set_xlim(left=0)
    picture.legend(list(points.values()), list(points), loc="outside upper center", ncols=len(_COLOURS))
    picture.savefig(path)
