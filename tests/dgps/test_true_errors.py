"""Every exact Err_T, and every conditional law, against plain losses on a large test sample."""

import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats

from simstudy import dgps, estimators
from simstudy.core.estimator import Context
from simstudy.core.fit import Fit, LinearFit, LogitFit
from simstudy.losses import ABSOLUTE, BRIER, LOG, SQUARED, ZERO_ONE, Pointwise

SIZE = 200_000
# About 500 comparisons are made, so a false alarm has a chance under 1 in 3,000.
Z = 5

REGRESSIONS = [
    dgps.Linear(30, 4),
    dgps.Linear(30, 4, active=2, rho=-0.7, sigma=2, fixed_x=True),
    dgps.Linear(30, 4, rho=0.6, noise="heavy_tailed"),
    dgps.Linear(30, 4, rho=0.6, noise="heteroskedastic", sigma=1.5),
    dgps.Linear(30, 4, beta=[1, -2], noise="contaminated"),
    dgps.HiddenOrder(30, 4, rho=0.3),
    dgps.Autoregressive(30, [0.9, -0.5], lags=4, sigma=2),
    dgps.Autoregressive(30, [0.5, -0.3, 0.6], lags=2),
    dgps.Autocorrelated(30, 4, rho=0.5),
    dgps.Autocorrelated(30, 4, rho=0.5, horizon=3, noise_memory=-0.8),
    dgps.Drift(30, 4, rho=0.5, drift=2, horizon=40),
    dgps.Drift(30, 4, active=2, kind="abrupt"),
    dgps.Clustered(32, 4, rho=0.5, clusters=5),
    dgps.Clustered(32, 4, rho=0.5, clusters=5, icc=0.8, input_icc=0.3).other_targets()["seen"],
    dgps.Nonlinear(30, "polynomial", coefficients=[1, 2, 3]),
    dgps.Nonlinear(30, "step", sigma=0.3, fixed_x=True),
]
CLASSES = [
    dgps.Logistic(60, 4, [1, -2], rho=0.6),
    dgps.Logistic(60, 4, [30], prevalence=0.3),
    dgps.Logistic(60, 4, [1, -1, 1], rho=0.5, prevalence=0.2, binary=2, binary_share=0.3),
    dgps.Logistic(60, 3, [2, -1], binary=3),
    dgps.GaussianClasses(14, 5, balanced=True),
    dgps.GaussianClasses(60, 4, means=[[1, 0], [0, 1, 1]], priors=[0.7, 0.3]),
]


def name(value):
    return getattr(value, "name", type(value).__name__)


def linear_fits(data, kind=LinearFit):
    """The mean alone, least squares on one input and on all, and an exaggerated fit."""
    center, p = data.X.mean(axis=0), data.X.shape[1]
    coef, level = np.zeros((4, p)), np.full(4, data.y.mean())
    for model, d in ((1, 1), (2, p), (3, p)):
        coef[model, :d] = np.linalg.lstsq((data.X - center)[:, :d], data.y - level[0], rcond=None)[0]
    if kind is LogitFit:
        return LogitFit(center, 4 * (level - 0.5), coef * np.array([[4], [4], [4], [100]]))
    coef[3] = 2 * coef[3] + 0.3
    return LinearFit(center, level + np.array([0, 0, 0, 0.2]), coef)


class Formula(Fit):
    def __init__(self, function):
        self.function = function

    def predict(self, X):
        return self.function(X[:, 0])[None]


def assert_mean(values, expected):
    slack = Z * values.std(axis=-1) / np.sqrt(values.shape[-1]) + 1e-9
    np.testing.assert_array_less(np.abs(values.mean(axis=-1) - expected), slack)


def check(dgp, make_fit, losses):
    rng = np.random.default_rng(0)
    training = dgp.sample(rng, dgp.n)
    fit, test = make_fit(training), dgp.test_sample(rng, SIZE, training)
    fit.data = training
    for loss in losses:
        predictions = fit.output(test, loss.needs)
        plain = loss(test.y, predictions)
        exact = pickle.loads(pickle.dumps(dgp)).true_error(fit, loss, training)
        assert_mean(plain, exact)
        integrated = dgp.conditional(test.take(np.arange(20_000))).expected(loss, predictions[:, :20_000])
        assert_mean(integrated, exact)


@pytest.mark.parametrize("dgp", REGRESSIONS, ids=name)
def test_linear_fits_of_a_numeric_response(dgp):
    check(dgp, linear_fits, [SQUARED, ABSOLUTE])


@pytest.mark.parametrize("dgp", CLASSES, ids=name)
def test_linear_and_logistic_rules(dgp):
    check(dgp, linear_fits, [SQUARED, ABSOLUTE, ZERO_ONE])
    check(dgp, lambda data: linear_fits(data, LogitFit), [SQUARED, BRIER, LOG, ZERO_ONE])


def test_hypercubes():
    check(dgps.Hypercube(rule="sum"), linear_fits, [SQUARED])
    for p in (2, 20):
        check(dgps.Hypercube(p=p), linear_fits, [SQUARED, ZERO_ONE])
    check(dgps.Hypercube(p=6), lambda data: linear_fits(data, LogitFit), [ZERO_ONE])


@pytest.mark.parametrize(("function", "p"), [("friedman1", 7), ("doppler", 2), ("bump", None)])
def test_linear_fits_of_curves(function, p):
    check(dgps.Nonlinear(30, function, p, sigma=0.1), linear_fits, [SQUARED])


@pytest.mark.parametrize("horizon", [None, 7])
def test_any_fit_of_tones(horizon):
    dgp = dgps.Harmonic(20, [0.4, 1.0, -2.0], [1.0, 0.0, 0.5], sigma=1.5, horizon=horizon)
    check(dgp, lambda _: Formula(lambda t: 0.1 * t * np.exp(0.4j * t)), [SQUARED, ABSOLUTE])


@pytest.mark.parametrize("function", ["sine", "doppler", "step"])
def test_smooth_fits_of_a_curve_equal_adaptive_quadrature(function):
    dgp = dgps.Nonlinear(10, function, sigma=0.5)
    squared = lambda x: (np.cos(5 * x) - dgp.mean(np.array([[x]]))[0]) ** 2  # noqa: E731
    expected = 0.25 + integrate.quad(squared, 0, 1, points=[0.5], limit=500)[0]
    assert dgp.true_error(Formula(lambda x: np.cos(5 * x)), SQUARED, None) == pytest.approx([expected], 1e-7)


def test_a_fit_with_jumps_is_left_to_the_test_sample():
    assert dgps.Nonlinear(10).true_error(Formula(lambda x: (x > 0.37) * 1.0), SQUARED, None) is None


@pytest.mark.parametrize(("beta", "slope"), [(0.5, 0.3), (2.0, -3.0), (40.0, 1.5)])
def test_logistic_quadrature_is_accurate_to_many_digits(beta, slope):
    dgp, fit = dgps.Logistic(10, 1, [beta]), LogitFit(np.zeros(1), np.array([0.4]), np.array([[slope]]))
    for loss in (ZERO_ONE, BRIER, LOG):

        def integrand(x, loss=loss):
            fitted, true = special.expit(0.4 + slope * x), special.expit(beta * x)
            one, zero = {
                "zero_one": (fitted <= 0.5, fitted > 0.5),
                "brier": ((1 - fitted) ** 2, fitted**2),
                "log": (-np.log(fitted), -np.log1p(-fitted)),
            }[loss.name]
            return (true * one + (1 - true) * zero) * np.exp(-x * x / 2) / np.sqrt(2 * np.pi)

        expected = integrate.quad(integrand, -8, 8, points=[0, -0.4 / slope], limit=200, epsabs=1e-11)[0]
        assert dgp.true_error(fit, loss, None) == pytest.approx([expected], abs=1e-8)


def test_the_bayes_rule_of_two_classes_has_the_bayes_error():
    fit = LogitFit(np.zeros(5), np.zeros(1), np.array([[2.0, 0, 0, 0, 0]]))
    error = dgps.GaussianClasses(14, 5).true_error(fit, ZERO_ONE, None)
    assert error == pytest.approx([stats.norm.cdf(-1)], abs=1e-10)


def test_a_tilted_line_on_the_square_errs_on_two_triangles():
    fit = LinearFit(np.full(2, 0.5), np.array([0.5]), np.array([[1.0, 0.2]]))
    assert dgps.Hypercube(p=2).true_error(fit, ZERO_ONE, None) == pytest.approx([0.05], abs=1e-7)


def test_without_signal_every_rule_guesses():
    dgp = dgps.GaussianClasses(20, 2, classes=3, separation=0)
    check(dgp, lambda _: Formula(np.sin), [ZERO_ONE])
    uneven = dgps.GaussianClasses(20, 2, separation=0, priors=[0.2, 0.8])
    assert uneven.true_error(Formula(np.sin), ZERO_ONE, None) is None


@pytest.mark.parametrize(
    "dgp", [*CLASSES, dgps.Hypercube(), dgps.GaussianClasses(9, 2, separation=0)], ids=name
)
def test_a_constant_half_is_class_zero_and_a_missing_model_stays_missing(dgp):
    rng = np.random.default_rng(0)
    fit = LinearFit(np.zeros(dgp.p), np.array([0.5, np.nan]), np.array([[0.0], [np.nan]]).repeat(dgp.p, 1))
    training = dgp.sample(rng, dgp.n)
    fit.data = training
    error = dgp.true_error(fit, ZERO_ONE, training)
    assert_mean(dgp.test_sample(rng, 50_000, training).y, error[0])
    assert np.isnan(error[1])


@pytest.mark.parametrize("dgp", [*REGRESSIONS, *CLASSES, dgps.Hypercube()], ids=name)
def test_no_closed_form_is_claimed_for_unknown_fits_or_losses(dgp):
    class Clipped(LinearFit):
        def predict(self, X):
            return (self.score(X) > 0.3) * 1.0

    training = dgp.sample(np.random.default_rng(0), dgp.n)
    fit = linear_fits(training)
    fit.data = training
    assert dgp.true_error(fit, Pointwise(lambda y, m: (y - m) ** 4), training) is None
    assert dgp.true_error(fit, BRIER, training) is None
    assert dgp.true_error(Clipped(fit.center, fit.level, fit.coef), SQUARED, training) is None


@pytest.mark.parametrize(
    ("dgp", "estimator", "loss"),
    [
        (dgps.Linear(30, 4, rho=0.5), estimators.Lasso([0.1, 0.5]), SQUARED),
        (dgps.Linear(30, 4, rho=0.5), estimators.OLS(columns=[2]), SQUARED),
        (dgps.Hypercube(40, 6), estimators.BestSubset(), ZERO_ONE),
        (dgps.Logistic(40, 4, [1, 1]), estimators.Logistic(), LOG),
        (dgps.Logistic(40, 4, [1, 1]), estimators.LogisticLasso([0.02, 1]), ZERO_ONE),
        (dgps.Logistic(40, 4, [1, 1], prevalence=0.3), estimators.Majority(), BRIER),
        (dgps.GaussianClasses(14, 5, balanced=True), estimators.LDA(), ZERO_ONE),
        (dgps.Nonlinear(40), estimators.Polynomial([0, 3, 6]), SQUARED),
        (dgps.Autoregressive(40, [0.6], lags=3), estimators.AR([0, 1, 3]), SQUARED),
        (dgps.Harmonic(20, [1, 2], [1, 0]), estimators.Harmonics([1, 2]), SQUARED),
    ],
    ids=name,
)
def test_the_built_in_estimators_get_exact_truths(dgp, estimator, loss):
    check(dgp, lambda data: estimator.train(data, Context()), [loss])
