from itertools import combinations

import numpy as np
import pytest
from refitting import data_of, fast, refitted, split_kinds
from scipy.optimize import least_squares

from simstudy.core.estimator import Context
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.linear.harmonics import Harmonics

CANDIDATES = [0.4, -1.1, 0.0, 2.5, 1.7]


def series(rng, n, sigma=1.0):
    t = np.arange(float(n))[:, None]
    noise = rng.standard_normal((n, 2)) @ [1, 1j] * sigma / np.sqrt(2)
    return t, np.exp(1j * t * [-1.1, 2.5]) @ [2 - 1j, 0.8j] + noise


def fitted(estimator, t, y):
    return estimator.solver(data_of(t, y), Context()).full


def by_lstsq(frequencies, best):
    def predict(t, y, t_new):
        def fit(subset):
            Z, Z_new = (np.exp(1j * times * np.array(subset)) for times in (t, t_new))
            amplitudes = np.linalg.lstsq(Z, y, 1e-10)[0]
            return np.linalg.norm(y - Z @ amplitudes).round(10), Z_new @ amplitudes

        return [
            min(map(fit, combinations(frequencies, k) if best else [frequencies[:k]]), key=lambda f: f[0])[1]
            for k in range(len(frequencies) + 1)
        ]

    return predict


@pytest.mark.parametrize("best", [False, True])
@pytest.mark.parametrize("frequencies", [CANDIDATES, [2.5, 2.5003, -1.1], [2.5, 2.5 - 2 * np.pi, -1.1]])
def test_fast_paths_equal_refitting(frequencies, best):
    rng = np.random.default_rng(0)
    t, y = series(rng, 30)
    for name, pairs in split_kinds(rng, 30).items():
        means = fast(Harmonics(frequencies, best=best), t, y, pairs)
        np.testing.assert_allclose(
            means, refitted(by_lstsq(frequencies, best), t, y, pairs), atol=1e-8, err_msg=name
        )


def test_support_and_parameter_counts():
    t, y = series(np.random.default_rng(1), 200)
    best, nested = (fitted(Harmonics(CANDIDATES, [2, 0, 1], flag), t + 1e9, y) for flag in (True, False))
    assert best.support.astype(int).tolist() == [[0, 1, 0, 1, 0], [0] * 5, [0, 1, 0, 0, 0]]
    assert nested.support.astype(int).tolist() == [[1, 1, 0, 0, 0], [0] * 5, [1, 0, 0, 0, 0]]
    np.testing.assert_allclose(
        best.predict(t + 1e9), np.array(by_lstsq(CANDIDATES, True)(t, y, t))[[2, 0, 1]]
    )
    estimated = fitted(Harmonics(size=[2, 0, 1]), t, y)
    assert best.df.tolist() == estimated.df.tolist() == [2, 0, 1]
    assert best.parameter_count().tolist() == [5, 1, 3]
    assert estimated.parameter_count().tolist() == [7, 1, 4]


def test_smoother_matrix_and_noise_variance():
    t, y = series(np.random.default_rng(2), 20)
    model = Harmonics(CANDIDATES)
    M = model.smoother_matrix(t)
    np.testing.assert_allclose(np.einsum("ijm,j->mi", M, y), by_lstsq(CANDIDATES, False)(t, y, t), atol=1e-12)
    np.testing.assert_allclose(np.trace(M), model.fit(t, y).df, atol=1e-12)
    # The estimate is a quadratic form in y, so its mean under unit noise is its sum over unit vectors.
    assert sum(model.noise_variance(data_of(t, 1j * unit)) for unit in np.eye(20)) == pytest.approx(1)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_frequencies_are_recovered_without_noise(scale):
    rng = np.random.default_rng(3)
    t, y = series(rng, 90, sigma=0)
    rows = rng.integers(70, size=70)
    np.testing.assert_allclose(
        Harmonics(size=2).fit(t[rows], scale * y[rows]).predict(t) / scale, y, atol=1e-7
    )


@pytest.mark.parametrize("seed", range(5))
def test_estimated_frequencies_minimise_the_rss(seed):
    t, y = series(np.random.default_rng(seed), 100)

    def residuals(frequencies):
        Z = np.exp(1j * t * frequencies)
        return (y - Z @ np.linalg.lstsq(Z, y)[0]).view(float)

    expected = least_squares(residuals, [-1.1, 2.5], xtol=1e-14, ftol=1e-14, gtol=1e-14)
    np.testing.assert_allclose(fitted(Harmonics(size=2), t, y).frequencies, expected.x, atol=1e-7)
    assert Harmonics(size=[1, 2]).noise_variance(data_of(t, y)) == pytest.approx(2 * expected.cost / 97)
    rss = np.sum(np.abs(fitted(Harmonics(size=list(range(7))), t, y).predict(t) - y) ** 2, axis=1)
    assert (np.diff(rss) < 0).all()


def test_each_split_estimates_its_own_frequencies():
    rng = np.random.default_rng(4)
    t, y = series(rng, 30)
    for pairs in split_kinds(rng, 30).values():
        expected = refitted(lambda t, y, new: Harmonics(size=2).fit(t, y).predict(new), t, y, pairs[:2])
        np.testing.assert_allclose(fast(Harmonics(size=[0, 2]), t, y, pairs[:2])[1:], expected)


def test_what_it_refuses():
    t, y = series(np.random.default_rng(5), 6)
    for settings in [{}, {"size": 1, "best": True}, {"frequencies": range(21), "best": True}]:
        with pytest.raises(SettingError, match="frequencies="):
            Harmonics(**settings)
    with pytest.raises(SettingError, match="at most 5"):
        Harmonics(CANDIDATES, 6)
    for X, response, size, reason in [
        (t, y.real, 1, "not take a numeric response"),
        (np.hstack([t, t]), y, 1, "one input"),
        (t / 3, y, 1, "whole steps"),
        (t, y, 5, "too few times"),
    ]:
        with pytest.raises(NotApplicable, match=reason):
            Harmonics(size=size).fit(X, response)
    assert np.isnan(Harmonics(size=[5, 4]).fit(t, y).predict(t)).mean(axis=0).tolist() == [1, 0]


def test_spare_tones_do_not_lower_the_noise_variance():
    rng, t = np.random.default_rng(0), np.arange(64)
    signals = 2 * np.exp(0.7j * t) + (rng.standard_normal((150, 64)) + 1j * rng.standard_normal((150, 64)))
    found = [Harmonics(size=[1, 6]).noise_variance(data_of(t, y)) for y in signals]
    assert np.mean(found) == pytest.approx(2, abs=4 * 2 / np.sqrt(64 * 150))
