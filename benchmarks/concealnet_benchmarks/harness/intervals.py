"""Means with confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from concealnet.dsp.pcm import Floats


@dataclass(frozen=True)
class Estimate:
    mean: float
    half_width: float | None  # of the 95% interval; None for a single value


def estimate(values: Floats, speakers: Sequence[str]) -> Estimate:
    """Student's interval, with a standard error clustered by speaker, whose clips are not independent.

    For a paired interval, pass each clip's difference. The clips of a lone speaker count one by one.
    """
    from scipy.special import stdtrit

    mean = float(values.mean())
    if len(values) < 2:
        return Estimate(mean, None)
    clusters = np.unique(speakers, return_inverse=True)[1] if len(set(speakers)) > 1 else np.arange(len(values))
    totals = np.bincount(clusters, values - mean)
    count = len(totals)
    standard_error = np.sqrt(totals @ totals * count / (count - 1)) / len(values)
    return Estimate(mean, float(stdtrit(count - 1, 0.975) * standard_error))
