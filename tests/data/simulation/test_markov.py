import numpy as np
import pytest

from concealnet.dsp.concordance import ccc
from concealnet.errors import InputError
from concealnet.plc.repairer import runs
from concealnet_data.simulation.markov import MarkovLoss

# The ConcealNet paper's Table 2: p_L, p_N, percentage lost, and zero fill's CCC in percent.
TABLE_2 = [
    (0.1, 0.9, 10.16, 94.65),
    (0.5, 0.9, 17.16, 90.58),
    (0.1, 0.5, 35.83, 78.21),
    (0.1, 0.1, 50.06, 66.67),
    (0.5, 0.5, 50.28, 66.41),
    (0.9, 0.9, 50.41, 66.07),
    (0.5, 0.1, 64.52, 52.28),
    (0.9, 0.5, 83.58, 28.29),
    (0.9, 0.1, 90.15, 17.93),
]


@pytest.mark.parametrize(("p_l", "p_n", "lost_percent", "ccc_percent"), TABLE_2)
def test_loss_and_zero_fill_match_the_formula_and_the_paper(p_l, p_n, lost_percent, ccc_percent):
    chain, rng = MarkovLoss(p_l, p_n), np.random.default_rng(0)
    lost, audio = chain.packets(100_000, rng), rng.standard_normal(100_000)
    p = lost.mean()
    assert p == pytest.approx(chain.loss_rate, abs=0.01)
    assert chain.loss_rate == pytest.approx(lost_percent / 100, abs=0.006)
    assert ccc(audio, audio * ~lost) == pytest.approx(2 * (1 - p) / (2 - p), abs=0.005)
    assert ccc(audio, audio * ~lost) == pytest.approx(ccc_percent / 100, abs=0.015)


def test_the_mean_burst_follows_p_l():
    lost = MarkovLoss(0.8, 0.95).packets(100_000, np.random.default_rng(0))
    assert np.mean([stop - start for start, stop, is_lost in runs(lost) if is_lost]) == pytest.approx(5, rel=0.05)


def test_the_chain_starts_received_and_covers_whole_packets():
    assert MarkovLoss(0, 0).samples(7, 3, np.random.default_rng(0)).tolist() == [0, 0, 0, 1, 1, 1, 0]
    assert MarkovLoss(1, 1).loss_rate == 0


@pytest.mark.parametrize("chances", [(1.1, 0.5), (0.5, -0.1), (float("nan"), 0.5)])
def test_chances_lie_between_0_and_1(chances):
    with pytest.raises(InputError, match="from 0 to 1"):
        MarkovLoss(*chances)
