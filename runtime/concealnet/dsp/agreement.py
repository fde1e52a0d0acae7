"""How closely one backend's or one export's output follows another's."""

from collections.abc import Sequence

import numpy as np

from ..nn.ops import Array


def agreement_db(expected: Sequence[Array], found: Sequence[Array]) -> float:
    """The signal-to-error ratio over all the tensors, from -120 (NaN included) to 120."""
    wanted, got = (np.concatenate(tensors, axis=None, dtype=np.float64) for tensors in (expected, found))
    ratio = np.sum((got - wanted) ** 2) / (np.sum(wanted**2) + 1e-30)
    return float(-10 * np.log10(np.fmin(ratio, 1e12) + 1e-12))
