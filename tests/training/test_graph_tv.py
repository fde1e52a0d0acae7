import numpy as np
import pytest

from concealnet.dsp.concordance import ccc
from concealnet_training.graph_tv import choose_graphs, denoise, fixed_lag_response, ggcv, graph_shift
from concealnet_training.pepm import fit_pepm, refined
from concealnet_training.sync import reaction_lag, sync
from rated_speech import waves

TIMES = np.arange(750) * 0.4


def dense_denoiser(frames, neighbours, alpha):
    shift = np.zeros((frames, frames))
    shift[0, 0] = 1
    for row in range(1, frames):
        shift[row, max(row - neighbours, 0) : row] = 1 / min(row, neighbours)
    np.testing.assert_allclose(graph_shift(frames, neighbours).toarray(), shift)
    variation = np.eye(frames) - shift
    return np.linalg.inv(np.eye(frames) + alpha * variation.T @ variation)


@pytest.mark.parametrize("frames", [1, 2, 7, 21, 200])
@pytest.mark.parametrize(("neighbours", "alpha"), [(1, 10), (2, 0.01), (5, 0), (20, 1000)])
def test_the_banded_solve_is_dense_equation_5(frames, neighbours, alpha):
    signal = np.random.default_rng(0).standard_normal((frames, 3))
    expected = dense_denoiser(frames, neighbours, alpha) @ signal
    np.testing.assert_allclose(denoise(signal, neighbours, alpha), expected, atol=1e-9)
    np.testing.assert_allclose(denoise(signal[:, 0].tolist(), neighbours, alpha), expected[:, 0], atol=1e-9)


def test_a_constant_comes_through_even_a_million_frames():
    np.testing.assert_allclose(denoise(np.ones(1_000_000), 4, 10), 1, atol=1e-9)


@pytest.mark.parametrize("arguments", [([np.nan], 1, 1), ([1], 0, 1), ([1], 1.5, 1), ([1], 1, -1), ([[[1]]], 1, 1)])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        denoise(*arguments)


def test_ggcv_is_dense_equation_10():
    signal = np.random.default_rng(0).standard_normal((120, 2))
    for neighbours, alpha in [(1, 0.01), (7, 3), (20, 100)]:
        rest = np.eye(120) - dense_denoiser(120, neighbours, alpha)
        expected = np.square(rest @ signal).sum(axis=0) / np.trace(rest) ** 2
        np.testing.assert_allclose(ggcv(signal, neighbours, [alpha])[0], expected, rtol=1e-6)


def test_ggcv_picks_a_denoiser_that_removes_noise_at_any_level():
    clean, levels = waves(TIMES)[:, 0], [0.05, 0.5]
    noisy = clean[:, None] + np.random.default_rng(0).standard_normal((750, 2)) * levels
    for column, graph, level in zip(noisy.T, choose_graphs(noisy), levels, strict=True):
        assert np.std(denoise(column, *graph) - clean) < 0.85 * level


def test_the_fixed_lag_form_solves_what_has_arrived():
    signal = np.random.default_rng(0).standard_normal(60)
    assert fixed_lag_response(60, 3, 5, 4) @ signal == pytest.approx(denoise(signal, 3, 5)[-5])


def test_sync_recovers_each_planted_lag():
    lags, rng = np.array([0, 4, 9, 9, 9, 25]), np.random.default_rng(0)
    features = np.column_stack([waves(TIMES + 0.4 * lag)[:, 0] for lag in lags]) * [1, -1, 1, -1, 1, 1]
    features += rng.normal(0, 0.1, features.shape)
    assert sync(features, waves(TIMES)[:, 0]).tolist() == lags.tolist()
    assert reaction_lag(features[:, 2:5], waves(TIMES)[:, 0]) == 9


def test_unrelated_features_score_about_zero():
    scores = []
    for seed in range(4):
        features, labels = np.random.default_rng(seed).standard_normal((750, 28)), waves(TIMES, seed)
        paper = fit_pepm(features[:375], labels[:375])
        for pepm in (paper, refined(paper, features[:375], labels[:375])):
            scores.append(list(map(ccc, pepm.predict(features)[375:].T, labels[375:].T)))
    assert abs(np.mean(scores[::2])) < 0.08
    assert abs(np.mean(scores[1::2])) < 0.08


def test_short_labels_limit_the_rank_of_a_profile_but_not_of_the_papers_method():
    sources = np.hstack([waves(TIMES[:140], seed) for seed in range(4)])
    features, labels = sources.cumsum(axis=1), sources[:, [3, 5]]
    paper = fit_pepm(features, labels)
    assert max(one.rank for one in paper.regressions) > 2
    assert max(one.rank for one in refined(paper, features, labels).regressions) == 2


def test_constant_and_repeated_features_do_no_harm():
    labels = waves(TIMES)
    features = np.column_stack([labels, labels, np.zeros(750), np.full(750, 1e6)])
    assert min(map(ccc, fit_pepm(features[:375], labels[:375]).predict(features).T, labels.T)) > 0.99
