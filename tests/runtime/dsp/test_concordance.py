import numpy as np
import pytest

from concealnet.dsp.concordance import ccc, concordance
from concealnet.nn.ops import NUMPY

X = np.array([1.0, 2, 3, 4])  # variance 1.25


@pytest.mark.parametrize(
    ("other", "expected"), [(X, 1), (X[::-1], -1), (X + 1, 2.5 / 3.5), (2 * X - 2.5, 0.8), (np.zeros(4), 0)]
)
def test_offset_and_scale_count_against_agreement(other, expected):
    assert ccc(X, other) == pytest.approx(expected)


def test_silence_scores_zero_and_int16_does_not_overflow():
    assert ccc(np.zeros(5), np.zeros(5)) == 0
    loud = np.array([32767, -32768] * 4, np.int16)
    assert ccc(loud, loud) == pytest.approx(1)


def test_each_row_is_scored_alone():
    np.testing.assert_allclose(concordance(NUMPY, np.stack([X, X]), np.stack([X, X[::-1]])).ravel(), [1, -1])
