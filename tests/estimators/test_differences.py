import numpy as np
import pytest
from refitting import data_of

import simstudy as ss
from simstudy.errors import NotApplicable
from simstudy.estimators.differences import difference_variance


def variance(X, y, **columns):
    return difference_variance(data_of(X, y, **columns))


@pytest.mark.parametrize("p", [1, 3])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_it_is_unbiased_for_pure_noise(p, digits):
    # The estimate is a quadratic form in y, so its mean under unit noise is its sum over unit vectors.
    X = np.random.default_rng(0).standard_normal((40, p)).round(digits)
    assert sum(variance(X, y) for y in np.eye(40)) == pytest.approx(1)


def test_its_bias_for_one_input():
    x = np.random.default_rng(0).uniform(size=50).round(2)
    assert variance(x, 3 - 7 * x) == pytest.approx(0, abs=1e-25)
    even = np.arange(30) * 0.1
    assert variance(even, 5 * even**2) == pytest.approx(0.1**4 * 10**2 / 6)


def test_several_inputs_use_the_nearest_row_in_standard_units():
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((60, 3)) * [1e-4, 1, 1e4], rng.standard_normal(60)
    distances = np.square((X[:, None] - X) / X.std(axis=0)).sum(axis=2) + np.diag(np.full(60, np.inf))
    expected = np.mean((y - y[distances.argmin(axis=1)]) ** 2) / 2
    assert variance(np.column_stack([X, np.ones(60)]), y) == pytest.approx(expected)


@pytest.mark.parametrize("p", [1, 2])
def test_row_order_and_bootstrap_copies_do_not_matter(p):
    rng = np.random.default_rng(2)
    X, y = rng.standard_normal((50, p)).round(1), rng.standard_normal(50)
    order = np.argsort(y)
    assert variance(X[order], y[order]) == pytest.approx(variance(X, y))
    copies = np.repeat(np.arange(50), rng.integers(1, 4, 50))
    assert difference_variance(data_of(X, y).take(copies).changed(copy_ids=copies)) == pytest.approx(
        variance(X, y)
    )


def test_without_varying_inputs_it_is_the_sample_variance():
    y = np.array([0.5, 2.0, -1.0, 4.0])
    assert variance(np.ones((4, 2)), y) == pytest.approx(y.var(ddof=1))
    with pytest.raises(NotApplicable, match="too few rows"):
        variance([0.0, 1.0], [0.5, 2.0])


@pytest.mark.parametrize("estimator", [ss.estimators.KNN(5), ss.estimators.NadarayaWatson(1)], ids=str)
@pytest.mark.parametrize(("p", "status"), [(1, 0), (20, 2)])
def test_a_smoother_has_a_default_variance_for_one_input_only(estimator, p, status):
    study = ss.Study(ss.dgps.Linear(100, p), {"e": estimator}, {"cp": ss.methods.Cp()}, replicates=2)
    assert (study.run(n_jobs=1).status == status).all()
