"""Graph total variation denoising, and the choice of its parameters (Jing et al. 2018, section 3.3).

Signals are [frames] or [frames, features]. Every matrix is banded, so time and memory grow linearly with the frames.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from concealnet.errors import InputError
from concealnet_data.tables.labels import Doubles

NEIGHBOURS = tuple(range(1, 21))
ALPHAS = tuple(np.logspace(-2, 2, 17).tolist())
MAX_REACH = 10  # frames; a longer average erases the emotion too, and a stream could not wait for it
_LOG_STEP = 1e-4


def _edge_weights(frames: int, neighbours: int) -> Doubles:
    """For each frame, the weight of each of the frames before it that it is joined to."""
    weights = 1 / np.clip(np.arange(frames), 1, neighbours)
    weights[:1] = 0
    return weights


def graph_shift(frames: int, neighbours: int) -> sparse.csr_array:
    """A of Eq. 1, as Fig. 2 draws it, with each row scaled to sum to one: the mean of the K frames before."""
    weights = _edge_weights(frames, neighbours)
    reach = range(1, min(neighbours, frames - 1) + 1)
    diagonals = [weights == 0, *(weights[back:] for back in reach)]
    return sparse.diags_array(diagonals, offsets=[0, *(-back for back in reach)], format="csr", dtype=float)


def _variation_bands(frames: int, neighbours: int) -> Doubles:
    """(I - A)^T (I - A), in LAPACK's lower band form."""
    reach = min(neighbours, frames - 1)
    weights = np.pad(_edge_weights(frames, neighbours), (0, reach))
    bands, shared = np.empty((reach + 1, frames)), np.zeros(frames)
    for offset in range(reach, 0, -1):
        # `shared` sums the squared weights of the later frames that are joined to both of a pair.
        later = weights[offset : offset + frames]
        np.subtract(shared, later, out=bands[offset])
        shared += later * later
    bands[0] = shared + (weights[:frames] > 0)
    return bands


def _factor(variation: Doubles, alpha: float) -> Doubles:
    """The Cholesky factor of Eq. 6's matrix."""
    system = np.multiply(variation, alpha, order="F")
    system[0] += 1
    return np.asarray(linalg.cholesky_banded(system, overwrite_ab=True, lower=True, check_finite=False))


def _solve(variation: Doubles, alpha: float, signal: Doubles) -> Doubles:
    return np.asarray(linalg.cho_solve_banded((_factor(variation, alpha), True), signal, check_finite=False))


def denoise(signal: ArrayLike, neighbours: int, alpha: float) -> Doubles:
    """Eq. 5: [I + alpha (I - A)^T (I - A)]^-1 s, for a graph of K = `neighbours`."""
    values = np.asarray(signal, np.float64)
    if values.ndim not in (1, 2) or not np.isfinite(values).all():
        raise InputError("the signal must be finite, and of shape [frames] or [frames, features]")
    if not isinstance(neighbours, int | np.integer) or neighbours < 1 or not 0 <= alpha < np.inf:
        raise InputError(
            f"neighbours must be a whole number from 1, and alpha at least 0, not {neighbours} and {alpha}"
        )
    return _solve(_variation_bands(len(values), neighbours), alpha, values) if values.size else values.copy()


def ggcv(signal: Doubles, neighbours: int, alphas: Sequence[float]) -> Doubles:
    """Eq. 10 for each alpha and each feature: [frames, features] -> [alphas, features].

    The trace of I - A_alpha is the slope of the log-determinant of Eq. 6's matrix against log alpha, and the
    determinant is on the Cholesky factor's diagonal, so no inverse is formed.
    """
    variation, scores = _variation_bands(len(signal), neighbours), []
    for alpha in alphas:
        above, below = (_factor(variation, alpha * np.exp(step))[0] for step in (_LOG_STEP, -_LOG_STEP))
        trace = np.log(above / below).sum() / _LOG_STEP
        scores.append(np.square(signal - _solve(variation, alpha, signal)).sum(axis=0) / trace**2)
    return np.array(scores)


def choose_graphs(signal: Doubles) -> list[tuple[int, float]]:
    """For each feature of [frames, features], the (K, alpha) with the lowest graph generalized cross-validation."""
    graphs, scores = [], []
    for neighbours in NEIGHBOURS:
        alphas = [alpha for alpha in ALPHAS if np.sqrt(alpha) * (neighbours + 1) / 2 <= MAX_REACH]
        graphs += [(neighbours, alpha) for alpha in alphas]
        scores.append(ggcv(signal, neighbours, alphas))
    return [graphs[best] for best in np.concatenate(scores).argmin(axis=0)]


def fixed_lag_response(frames: int, neighbours: int, alpha: float, lag: int) -> Doubles:
    """The weights with which the latest `frames` give the denoised value of `lag` frames ago."""
    impulse = np.zeros(frames)
    impulse[-1 - lag] = 1
    return denoise(impulse, neighbours, alpha)  # Eq. 5's matrix is symmetric, so its row is its column.
