"""SYNC (Jing et al. 2018, section 3.2): labels trail the voice, because raters take time to react."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from concealnet_data.tables.labels import Doubles

Lags = NDArray[np.intp]

MAX_LAG = 30  # blocks of 0.4 s


def lagged_correlations(features: Doubles, labels: Doubles, lags: Sequence[int]) -> Doubles:
    """[lags, features]: Pearson's r of each feature with the labels that many frames later. NaN labels are left out."""
    labelled, correlations = np.flatnonzero(~np.isnan(labels)), np.zeros((len(lags), features.shape[1]))
    for index, lag in enumerate(lags):
        rows = labelled[(labelled >= lag) & (labelled - lag < len(features))]
        if len(rows) > 2:
            x, y = features[rows - lag], labels[rows]
            x, y = x - x.mean(axis=0), y - y.mean()
            correlations[index] = y @ x / (np.linalg.norm(x, axis=0) * np.linalg.norm(y) + 1e-12)
    return correlations


def sync(features: Doubles, labels: Doubles) -> Lags:
    """For each feature of [frames, features], the lag at which it correlates most, either way, with `labels`."""
    return np.asarray(np.abs(lagged_correlations(features, labels, range(MAX_LAG + 1))).argmax(axis=0))


def reaction_lag(features: Doubles, labels: Doubles, lags: Sequence[int] = range(MAX_LAG + 1)) -> int:
    """The one lag that suits the features best together. The fourth power lets the telling ones decide."""
    return lags[int((lagged_correlations(features, labels, lags) ** 4).sum(axis=1).argmax())]


def shared_sync(features: Doubles, labels: Doubles) -> Lags:
    """Like `sync`, with one lag for all, which a short or noisy track supports better."""
    return np.full(features.shape[1], reaction_lag(features, labels))


def delayed(features: Doubles, lags: Lags) -> Doubles:
    """Moves each feature later by its lag. Zeros, the mean of standard scores, come before its start."""
    sources = np.arange(len(features))[:, None] - lags
    return np.where(sources >= 0, np.take_along_axis(features, np.maximum(sources, 0), axis=0), 0)
