"""Readings over time, as a picture."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from concealnet.emotion.cells.layers import DIMENSIONS

from .tracking import Track

_MAX_PANELS = 12
_TITLE_LENGTH = 110


def plot_tracks(path: Path, tracks: Sequence[Track]) -> None:
    """The suffix of `path` picks the format."""
    shown = tracks[:_MAX_PANELS]
    figure = Figure((10, 0.4 + 2.2 * len(shown)), layout="constrained")
    for axes, track in zip(figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
        times, spoken = [one.time for one in track.readings], [one.speech for one in track.readings]
        for name in DIMENSIONS:
            values = np.where(spoken, [getattr(one, name) for one in track.readings], np.nan)
            axes.plot(times, values, marker=".", markersize=3, linewidth=1, label=name)
        shares = [one.synthesized for one in track.readings[:1] + track.readings]
        bottom_to_top = axes.get_xaxis_transform()
        edges = [0, *times][: len(shares)]
        axes.fill_between(edges, shares, step="pre", color="0.85", transform=bottom_to_top, label="share concealed")
        title = ", ".join(filter(None, [track.source, track.stream, f"channel {track.channel}"]))
        title = title.encode(errors="replace").decode()
        axes.set_title(title[-_TITLE_LENGTH:], parse_math=False, fontsize="medium", loc="left")
        axes.set(ylim=(-1, 1), xlim=(0, None))
    axes.set_xlabel("seconds" if len(shown) == len(tracks) else f"seconds (the first {len(shown)} of {len(tracks)})")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A title shows boxes; the table has the whole name.
        figure.savefig(path)
