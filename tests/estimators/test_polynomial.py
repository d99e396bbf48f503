from decimal import Decimal, localcontext

import numpy as np
import pytest
from refitting import data_of, fast, refitted, split_kinds
from sklearn.datasets import load_diabetes

from simstudy.estimators.linear.polynomial import Polynomial


def in_decimals(degrees):
    """The normal equations on raw powers, in 150 digits. One elimination serves every degree."""

    def predict(X, y, X_new):
        exact = np.vectorize(Decimal)
        top = min(max(degrees), len(np.unique(X)) - 1)
        with localcontext(prec=150):
            V, V_new = (np.vander(exact(x[:, 0] - X[0, 0]), top + 1, increasing=True) for x in (X, X_new))
            system = np.column_stack([V.T @ V, V.T @ exact(y), V_new.T])
            for i in range(top):
                system[i + 1 :] -= np.outer(system[i + 1 :, i] / system[i, i], system[i])
            gains = (system[:, top + 1] / system.diagonal())[:, None] * system[:, top + 2 :]
            return gains.cumsum(axis=0)[np.minimum(degrees, top)].astype(float)

    return predict


@pytest.mark.parametrize("kind", ["plain", "offset", "skewed", "few_values"])
def test_fast_paths_equal_refitting(kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 40)
    y = np.sin(3 * x) + rng.standard_normal(40)
    X = {"plain": x, "offset": 1e9 + x, "skewed": np.exp(2 * x), "few_values": (3 * x**3).round()}[kind][
        :, None
    ]
    degrees = [3, 0, 1, 6, 9]
    for name, pairs in split_kinds(rng, 40).items():
        expected = refitted(in_decimals(degrees), X, y, pairs)
        np.testing.assert_allclose(fast(Polynomial(degrees), X, y, pairs), expected, 1e-8, 1e-8, err_msg=name)


@pytest.mark.parametrize("draw", ["uniform", "standard_normal", "lognormal"])
@pytest.mark.parametrize("offset", [0, 1e8])
def test_degree_twenty_is_accurate(draw, offset):
    rng = np.random.default_rng(1)
    X, y = offset + getattr(rng, draw)(size=(100, 1)), rng.standard_normal(100)
    new = np.vstack([X, np.quantile(X, [[0.2], [0.5], [0.8]])])
    model = Polynomial(20).fit(X, y)
    np.testing.assert_allclose(model.predict(new), in_decimals([20])(X, y, new)[0], atol=1e-9)
    assert model.df == 21


@pytest.mark.parametrize("n", [12, 50])
def test_several_inputs_equal_refitting_even_when_the_fit_interpolates(n):
    rng = np.random.default_rng(2)
    X, y = rng.standard_normal((n, 3)), rng.standard_normal(n)
    X[:, 1] = X[:, 1] > 0
    model = Polynomial([1, 2, 6])
    for pairs in split_kinds(rng, n).values():
        expected = refitted(lambda X, y, new: model.fit(X, y).predict(new).T, X, y, pairs)
        np.testing.assert_allclose(fast(model, X, y, pairs), expected, 1e-8, 1e-8)


# lm(y ~ poly(bmi, degree)): predictions, summary()$sigma^2, and leave-one-out from hatvalues().
@pytest.mark.parametrize(
    ("degree", "predictions", "sigma2", "loo"),
    [
        (
            2,
            [78.50088215609, 110.19896828024, 188.68142246150, 273.97396758336],
            3916.283253324,
            3937.588028089,
        ),
        (
            8,
            [89.84430668511, 104.87761342356, 192.60690748421, 300.32101334737],
            3912.799107741,
            4554.569177221,
        ),
    ],
)
def test_it_matches_r(degree, predictions, sigma2, loo):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X, model = X[:, [2]], Polynomial(degree)
    np.testing.assert_allclose(model.fit(X, y).predict([19, 22.25, 30, 38]), predictions, rtol=1e-10)
    assert Polynomial([degree, 1]).noise_variance(data_of(X, y)) == pytest.approx(sigma2)
    pairs = split_kinds(np.random.default_rng(0), len(y))["loo"]
    assert np.mean((fast(model, X, y, pairs) - y) ** 2) == pytest.approx(loo)


def test_an_additive_fit_matches_r():
    # lm(y ~ poly(bmi, 3) + poly(bp, 3) + sex)
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X, expected = X[:, 1:4], [206.2095222349, 103.8942235364, 178.0874668254]
    model = Polynomial(3).fit(X, y)
    M = model.smoother_matrix(X)
    np.testing.assert_allclose([model.predict(X[:3]), M[:3] @ y], [expected] * 2, rtol=1e-10)
    assert [model.df, np.trace(M)] == pytest.approx([8, 8])
