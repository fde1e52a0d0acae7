"""Joins one speaker's rated clips into a track with slowly moving labels, to stand in for RECOLA."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata

from concealnet.dsp.pcm import MODEL_RATE

from ..audio.reading import read_mono
from ..simulation.degrade import Audio
from ..tables.labels import LABEL_SECONDS, Labels
from .ratings import RatedClip

PLANTED_LAG_SECONDS = (3.6, 6.0)  # of arousal and of valence
_PERIOD_CLIPS = (13, 26)  # the shortest and the longest period of a dimension's rise and fall
_WAVE_AMPLITUDES = (1, 0.5)  # Each dimension follows the sum of two sine waves.
_SMOOTHING_SECONDS = 2.0


def constructed_track(clips: Sequence[RatedClip], rng: np.random.Generator) -> tuple[Audio, Labels]:
    """Orders the clips so that their ratings follow two slow waves. The labels are those ratings, smoothed and late."""
    ratings = np.array([clip.rating for clip in clips])
    cycles = np.arange(len(clips))[:, None, None] / rng.uniform(*_PERIOD_CLIPS, (2, 2)) + rng.random((2, 2))
    waves = np.sin(2 * np.pi * cycles) @ _WAVE_AMPLITUDES
    misfit = np.square(rankdata(waves, axis=0)[:, None] - rankdata(ratings, axis=0)).sum(axis=-1)
    order = linear_sum_assignment(misfit)[1]
    pieces = [read_mono(clips[index].path) for index in order]
    ends = np.cumsum([len(piece) for piece in pieces]) / MODEL_RATE
    times = np.arange(0, ends[-1], LABEL_SECONDS)
    smoothed = gaussian_filter1d(
        ratings[order][np.searchsorted(ends, times)], _SMOOTHING_SECONDS / LABEL_SECONDS, axis=0
    )
    late = [np.interp(times - lag, times, column) for lag, column in zip(PLANTED_LAG_SECONDS, smoothed.T, strict=True)]
    return np.concatenate(pieces), Labels(clips[0].path, times, np.column_stack(late))
