"""The personalized emotion prediction model (Jing et al. 2018, Algorithm 1), offline.

Features are [blocks, features] and labels [blocks, 2], at 2.5 blocks a second. NaN marks a block without labels.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from concealnet.dsp.concordance import ccc
from concealnet.emotion.cells.profile import standard_scores
from concealnet.nn.ops import NUMPY
from concealnet_data.tables.labels import Doubles

from .graph_tv import choose_graphs, denoise
from .sync import Lags, delayed, shared_sync, sync

LagFinder = Callable[[Doubles, Doubles], Lags]

_FOLDS = 5
_MAX_RANK = 8
_MIN_RANK_LIMIT, _BLOCKS_PER_RANK = 2, 75  # one component for each 30 s of labels
_FIRMER_ALPHAS = (4.0, 16.0, 50.0)
_CONSTANT_SPREAD = 1e-6  # of a feature, relative to its mean; float32 resolves no less


@dataclass(frozen=True, eq=False)
class Scaler:
    mean: Doubles
    scale: Doubles

    @classmethod
    def of(cls, features: Doubles) -> "Scaler":
        mean, spread = features.mean(axis=0), features.std(axis=0)
        return cls(mean, np.where(spread > _CONSTANT_SPREAD * np.abs(mean) + 1e-30, spread, np.abs(mean) + 1))

    def __call__(self, features: Doubles) -> Doubles:
        return np.asarray(standard_scores(NUMPY, features, self.mean, self.scale))


@dataclass(frozen=True)
class GraphDenoiser:
    """Steps 4 to 7, with a (K, alpha) for each feature."""

    graphs: Sequence[tuple[int, float]]

    @classmethod
    def of(cls, scores: Doubles) -> "GraphDenoiser":
        return cls(choose_graphs(scores))

    @classmethod
    def uniform(cls, features: int, alpha: float) -> "GraphDenoiser":
        """Joins each block to the one before, and so averages over about the root of `alpha` blocks each way."""
        return cls([(1, alpha)] * features)

    def __call__(self, scores: Doubles) -> Doubles:
        return np.column_stack([denoise(column, *graph) for column, graph in zip(scores.T, self.graphs, strict=True)])


@dataclass(frozen=True, eq=False)
class Regression:
    """Steps 3, 8 and 9 for one dimension. `kernel` has the z-scores of step 8 folded in."""

    lags: Lags
    kernel: Doubles
    bias: float
    rank: int
    held_out_ccc: float  # in blocked cross-validation within the training data

    def __call__(self, denoised: Doubles) -> Doubles:
        return np.asarray(delayed(denoised, self.lags) @ self.kernel + self.bias)


@dataclass(frozen=True)
class Pepm:
    scaler: Scaler
    denoisers: tuple[GraphDenoiser, ...]  # this and `regressions`: of arousal, and of valence
    regressions: tuple[Regression, ...]

    def predict(self, features: Doubles) -> Doubles:
        scores, stages = self.scaler(features), zip(self.denoisers, self.regressions, strict=True)
        return np.column_stack([regression(denoiser(scores)) for denoiser, regression in stages]).clip(-1, 1)


def fit_pepm(features: Doubles, labels: Doubles) -> Pepm:
    """The paper's method. It sees nothing but its arguments, so give it the training part alone."""
    scaler = Scaler.of(features)
    scores = scaler(features)
    denoiser = GraphDenoiser.of(scores)
    denoised = denoiser(scores)
    return Pepm(scaler, (denoiser, denoiser), tuple(fit_regression(scores, denoised, column) for column in labels.T))


def refined(pepm: Pepm, features: Doubles, labels: Doubles) -> Pepm:
    """Smooths harder, and shares one lag among the features, as far as cross-validation says that each helps.

    GGCV smooths too little: it takes noise to be white, so a word that spans blocks passes for signal.
    The rank is limited too. On short labels, later components fit chance, with weights that magnify a new channel.
    """
    scores, best = pepm.scaler(features), []
    firmer = [GraphDenoiser.uniform(features.shape[1], alpha) for alpha in _FIRMER_ALPHAS]
    for denoiser, column in zip(pepm.denoisers, labels.T, strict=True):
        max_rank = max(_MIN_RANK_LIMIT, int(np.isfinite(column).sum()) // _BLOCKS_PER_RANK)
        candidates = [
            (harder, fit_regression(scores, harder(scores), column, find_lags, max_rank))
            for harder in (denoiser, *firmer)
            for find_lags in (shared_sync, sync)
        ]
        best.append(max(candidates, key=lambda candidate: candidate[1].held_out_ccc))
    return Pepm(pepm.scaler, *zip(*best, strict=True))


def fit_regression(
    scores: Doubles, denoised: Doubles, labels: Doubles, find_lags: LagFinder = sync, max_rank: int = _MAX_RANK
) -> Regression:
    """Picks the rank by blocked cross-validation. Each fold finds its own lags, or they would leak its labels."""

    def fit(known: Doubles) -> tuple[Lags, Doubles, Doubles]:
        lags, rows = find_lags(scores, known), ~np.isnan(known)
        return lags, *_nested_pls(delayed(denoised, lags)[rows], known[rows])

    labelled, held_out = np.flatnonzero(~np.isnan(labels)), []
    for fold in np.array_split(labelled, _FOLDS):
        others = labels.copy()
        others[fold] = np.nan
        lags, kernels, biases = fit(others)
        held_out.append(delayed(denoised, lags)[fold] @ kernels + biases)
    agreements = [ccc(estimates, labels[labelled]) for estimates in np.concatenate(held_out).T]
    best = int(np.argmax(agreements[:max_rank]))
    lags, kernels, biases = fit(labels)
    return Regression(lags, kernels[:, best], float(biases[best]), best + 1, agreements[best])


def _nested_pls(x: Doubles, y: Doubles) -> tuple[Doubles, Doubles]:
    """Kernels [features, ranks] and biases [ranks] of the PLS regressions of each rank, from one fit."""
    scaler, kernels = Scaler.of(x), np.zeros((x.shape[1], _MAX_RANK))
    scores = (x - scaler.mean) / scaler.scale
    rank = min(_MAX_RANK, int(np.linalg.matrix_rank(scores, 1e-4)))
    if rank and np.ptp(y) > 0:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # It warns when a lower rank fits exactly.
            pls = PLSRegression(rank, scale=False).fit(scores, y)
        kernels[:, :rank] = pls.x_rotations_ * pls.y_loadings_ / scaler.scale[:, None]
    kernels = kernels.cumsum(axis=1)
    return kernels, y.mean() - scaler.mean @ kernels
