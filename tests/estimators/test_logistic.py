import numpy as np
import pytest
from class_designs import KINDS, answered, centre, design, plain
from refitting import data_of, fast, refitted, split_kinds
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

from simstudy.core.estimator import Context
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.glm import logistic_fit
from simstudy.estimators.glm.kernels.logit_basis import Basis
from simstudy.estimators.glm.logistic import Logistic


def rotated(X, X_new):
    """Standardised inputs on their principal axes, which leaves a ridge penalty as it is."""
    X, X_new = centre(X, X_new)
    scale = np.where(X.std(axis=0) > 0, X.std(axis=0), np.inf)
    _, values, axes = np.linalg.svd(X / scale, full_matrices=False)
    axes = axes[values > 1e-10].T
    return X / scale @ axes, X_new / scale @ axes


def separated(X, y):
    """No positive weights balance the classes: the dual of the question that the product asks."""
    Z = np.linalg.qr(np.column_stack([np.ones(len(y)), rotated(X, X)[0]]))[0]
    return (
        linprog(np.ones(len(y)), A_eq=Z.T * (2 * y - 1), b_eq=np.zeros(Z.shape[1]), bounds=(1, None)).status
        != 0
    )


def by_newton(C):
    def predict(X, y, X_new):
        if y.min() == y.max():
            return np.full(len(X_new), y[0])
        strength = 1e-4 if np.isinf(C) and separated(X, y) else 1 / C
        X, X_new = rotated(X, X_new) if np.isinf(C) else centre(X, X_new)
        scale = np.sqrt(X.var(axis=0) + strength)
        Z, sign = np.column_stack([np.ones(len(y)), X / scale]), 2 * y - 1
        penalty, coef = np.r_[0, strength / scale**2], np.zeros(Z.shape[1])

        def loss(coef):
            return np.logaddexp(0, -sign * (Z @ coef)).sum() + penalty @ coef**2 / 2

        for _ in range(200):
            miss = expit(-sign * (Z @ coef))
            hessian = Z.T * miss * (1 - miss) @ Z + np.diag(penalty)
            step = np.linalg.solve(hessian, Z.T @ (sign * miss) - penalty * coef)
            while np.abs(Z @ step).max() > 1 and loss(coef + step) > loss(coef):
                step /= 2
            coef += step
            if np.abs(Z @ step).max() < 1e-9:
                break
        return expit(coef[0] + X_new / scale @ coef[1:])

    return predict


def check_against_newton(X, y, pairs, Cs):
    expected = np.vstack([refitted(by_newton(C), X, y, pairs) for C in Cs])
    means, counted = answered(Logistic(Cs), X, y, pairs)
    np.testing.assert_allclose(means, expected, rtol=0, atol=1e-6)
    np.testing.assert_allclose(refitted(plain(Logistic(Cs)), X, y, pairs), expected, rtol=0, atol=1e-6)
    for C, count in zip(Cs, counted, strict=True):
        rule = separated if np.isinf(C) else lambda X, y: y.min() == y.max()
        assert count == sum(rule(X[train], y[train]) for train, _ in pairs)


@pytest.mark.parametrize("kind", KINDS)
def test_fast_path_and_plain_fit_equal_newtons_method(kind):
    rng = np.random.default_rng(0)
    X, y = design(kind, rng)
    for pairs in split_kinds(rng, len(y)).values():
        check_against_newton(X, y, pairs[:18], [0.05, np.inf, 3.0])


@pytest.mark.parametrize("limits", [{}, {"HUGE": 50, "FACTORED": 50}])
def test_conjugate_gradients_equal_newtons_method(limits, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(logistic_fit, name, value)
    rng = np.random.default_rng(0)
    X, y = design("large", rng)
    kinds = split_kinds(rng, len(y))
    for pairs in (kinds["halves"], kinds["bootstrap"][:2]):
        check_against_newton(X * np.geomspace(0.1, 10, 80), y, pairs, [0.01, 100.0])
    X, y = rng.standard_normal((400, 60)), rng.integers(2, size=400).astype(float)
    for last in (X[:, -1].copy(), (np.arange(400) < 20) * y):
        X[:, -1] = last
        expected = by_newton(np.inf)(X, y, X)
        np.testing.assert_allclose(plain(Logistic())(X, y, X)[0], expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("kind", ["plain", "binary", "wide"])
def test_refits_to_new_responses(kind):
    rng = np.random.default_rng(1)
    X, y = design(kind, rng)
    responses = (rng.random((20, len(y))) < np.linspace(0, 1, 20)[:, None]).astype(float)
    means = Logistic([1.0, np.inf]).solver(data_of(X, y), Context()).means_for(responses).values
    expected = [[by_newton(C)(X, each, X) for each in responses] for C in (1.0, np.inf)]
    np.testing.assert_allclose(means, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("x", "is_separated"),
    [
        ([-2, -1, -0.5, 0.5, 1, 2], True),
        ([-2, -1, 0, 0, 1, 2], True),
        ([-2, -1, 1e-5, 0, 1, 2], False),
        ([-2, -1, -1e-5, 0, 1, 2], True),
        ([-1e4, -1, 1, -1, 1, 1e4], False),
    ],
)
def test_separation_at_its_borders(x, is_separated):
    X, y = np.array(x, float)[:, None], np.repeat([0.0, 1.0], 3)
    fit = Logistic().train(data_of(X, y), Context())
    assert fit.separated[0] == is_separated
    assert fit.standardised.separates(y) == is_separated
    assert answered(Logistic(), X, y, [(np.arange(6), np.arange(6))])[1] == is_separated


def test_separation_needs_neither_refits_nor_linear_programs(monkeypatch):
    rng = np.random.default_rng(2)
    X, y = rng.standard_normal((80, 3)), (np.arange(80) % 3 == 0).astype(float)
    X[:, 2] = (np.arange(80) < 30) & (y == 0) | (np.arange(80) == 0)
    pairs = [(np.sort(rng.integers(80, size=80)), np.arange(80)) for _ in range(40)]
    monkeypatch.setattr(Basis, "separates", None)
    monkeypatch.setattr("simstudy.core.estimator.Solver.fit", None)
    assert answered(Logistic(), X, y, pairs)[1] == sum(0 not in train for train, _ in pairs) > 0


@pytest.mark.parametrize("columns", [None, [], [4, 1]])
def test_identical_rows_get_identical_predictions(columns):
    rng = np.random.default_rng(3)
    copy = rng.integers(30, size=67)
    X, y = rng.standard_normal((30, 9))[copy], rng.integers(2, size=67).astype(float)
    estimator = Logistic([0.3, np.inf], columns)
    resample = fast(estimator, X, y, split_kinds(rng, 67)["bootstrap"][:1])
    for means in (*resample, *plain(estimator)(X, y, X)):
        assert len(set(means)) == (1 if columns == [] else len(set(copy)))


def test_fits_match_r_and_scikit_learn():
    X, y = load_breast_cancer(return_X_y=True)
    model = Logistic(columns=[0, 1, 4]).fit(X, y)
    share = model.predict_proba(X)
    # From R: fitted() and AIC() of glm(y ~ X[, c(1, 2, 5)], family = binomial).
    recorded = [0.1991859237, 0.9704481489, 0.9616928161, 0.5603287853, 0.9261092293]
    np.testing.assert_allclose(share[[13, 19, 40, 99, 135], 1], recorded, atol=1e-8)
    assert 2 * model.df - 2 * np.log(share[np.arange(len(y)), y]).sum() == pytest.approx(195.2902227)
    for C in (0.01, 1.0):
        theirs = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12).fit(X, y)
        np.testing.assert_allclose(Logistic(C).fit(X, y).predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    np.testing.assert_allclose(Logistic(columns=[]).fit(X, y).predict_proba(X)[:, 1], y.mean())


def test_ridge_df_is_the_trace_of_the_hat_matrix():
    X, y = design("plain", np.random.default_rng(0))
    model = Logistic(0.2).fit(X, y)
    Z = np.column_stack([np.ones(len(y)), X])
    information = Z.T * model.predict_proba(X).prod(axis=1) @ Z
    assert model.df == pytest.approx(
        np.trace(np.linalg.solve(information + np.diag([0] + [5] * 6), information))
    )


def test_bad_input_is_named():
    with pytest.raises(SettingError, match="above 0"):
        Logistic(C=0)
    with pytest.raises(NotApplicable, match="a response of 3 classes"):
        Logistic(firth=True).fit(np.arange(6.0), [0, 1, 2, 0, 1, 2])
