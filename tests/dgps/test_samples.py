"""The samples follow the laws that the documentation states."""

import pickle

import numpy as np
import pytest
from scipy import integrate, linalg, special, stats
from sklearn import datasets

from simstudy import dgps
from simstudy.dgps.shared.inputs import gaussian_design
from simstudy.dgps.shared.laws import Categorical
from simstudy.dgps.shared.noise import StudentNoise
from simstudy.errors import SettingError
from simstudy.losses import BRIER, LOG
from simstudy.settings import with_settings


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_mean(values, expected):
    """Along the first axis, whose entries are independent."""
    slack = 4.5 * values.std(axis=0) / np.sqrt(len(values)) + 1e-12
    np.testing.assert_array_less(np.abs(values.mean(axis=0) - expected), slack)


def assert_second_moments(rows, expected):
    assert_mean(rows[:, :, None] * rows[:, None, :], expected)


def powers(rho, size):
    return linalg.toeplitz(rho ** np.arange(size))


def test_the_kernel_draws_what_numpy_would(rng):
    data = dgps.Linear(50, 3, beta=[1, 2], sigma=0.5).sample(rng, 50)
    normals = np.random.default_rng(0).standard_normal((50, 4))
    np.testing.assert_array_equal(data.X, normals[:, :3])
    np.testing.assert_allclose(data.y, normals @ [1, 2, 0, 0.5], atol=1e-12)


@pytest.mark.parametrize("noise", ["normal", "heavy_tailed", "heteroskedastic", "contaminated"])
def test_linear_has_its_correlation_snr_and_noise_variance(rng, noise):
    dgp = dgps.Linear(10, 4, active=3, snr=2, sigma=3, rho=0.6, noise=noise)
    data = dgp.sample(rng, 100_000)
    errors = data.y - data.X @ dgp.coefficients
    assert_second_moments(np.column_stack([data.X, errors]), linalg.block_diag(powers(0.6, 4), 9))
    assert dgp.coefficients @ powers(0.6, 4) @ dgp.coefficients == pytest.approx(18)
    assert dgp.true_support().tolist() == [True, True, True, False]
    assert (stats.kurtosis(errors) > 0.5) == (noise != "normal")
    assert_mean((errors**2 - dgp.conditional(data).variance) * data.X[:, 0] ** 2, 0)


@pytest.mark.parametrize("df", [2.1, 5, 300, 1e6])
def test_the_absolute_loss_under_t_noise(df):
    law = stats.t(df, scale=np.sqrt((df - 2) / df))
    expected = 0.7 + 2 * integrate.quad(law.sf, 0.7, np.inf)[0]
    assert StudentNoise(df).mean_distance(np.array([0.7]), 1.0) == pytest.approx([expected], abs=1e-8)


@pytest.mark.parametrize(
    "dgp",
    [
        dgps.Linear(9, 3, fixed_x=True),
        dgps.Nonlinear(9, fixed_x=True),
        dgps.Nonlinear(9, "friedman1", fixed_x=True),
    ],
)
def test_fixed_inputs_are_the_same_everywhere_but_test_inputs_are_new(rng, dgp):
    first = dgp.sample(rng, 9)
    gaussian_design.cache_clear()  # as in a new worker
    second = pickle.loads(pickle.dumps(dgp)).sample(np.random.default_rng(1), 9)
    np.testing.assert_array_equal(first.X, second.X)
    assert (first.y != second.y).all()
    assert (dgp.test_sample(rng, 9, first).X != first.X).all()


def test_the_design_follows_its_seed_and_not_the_signal(rng):
    X = [
        dgps.Linear(9, 3, fixed_x=True, **change).sample(rng, 9).X
        for change in ({}, {"snr": 1}, {"design_seed": 1})
    ]
    np.testing.assert_array_equal(X[0], X[1])
    assert (X[0] != X[2]).all()


@pytest.mark.parametrize("prevalence", [1e-4, 0.05, 0.8])
@pytest.mark.parametrize("slope", [0, 1, 25])
def test_the_prevalence_is_met(prevalence, slope):
    dgp = dgps.Logistic(10, 3, [2, slope], prevalence=prevalence, binary=1, binary_share=0.3)
    x = np.linspace(-10, 10, 20_001)
    risk = 0.7 * special.expit(dgp.intercept + slope * x) + 0.3 * special.expit(dgp.intercept + 2 + slope * x)
    assert integrate.trapezoid(risk * stats.norm.pdf(x), x) == pytest.approx(prevalence, rel=1e-7)


def test_binary_inputs(rng):
    data = dgps.Logistic(10, 9, [1] * 9, rho=0.5, prevalence=0.05, binary=6, binary_share=0.2).sample(
        rng, 50_000
    )
    assert set(data.X[:, :6].ravel()) == {0, 1}
    assert_mean(np.column_stack([data.X, data.y]), [0.2] * 6 + [0] * 3 + [0.05])


def test_balanced_classes_have_their_counts_in_random_order(rng):
    dgp = dgps.GaussianClasses(10, 2, classes=3, priors=[0.2, 0.3, 0.5], balanced=True)
    labels = np.array([dgp.sample(rng, 10).y for _ in range(500)])
    assert (np.sort(labels) == [0, 0, 1, 1, 1, 2, 2, 2, 2, 2]).all()
    assert_mean(labels, 1.3)


def test_three_classes_have_their_means_and_posterior(rng):
    dgp = dgps.GaussianClasses(10, 5, classes=3, separation=1, active=4, priors=[0.2, 0.3, 0.5])
    data = dgp.sample(rng, 50_000)
    assert data.response.classes == 3
    assert_mean(data.X[data.y == 2], [0.5, 0.5, 0.5, 0.5, 0])
    law, guess = dgp.conditional(data), special.softmax(data.X[None, :, :3], axis=2)
    for loss in (BRIER, LOG):
        assert_mean((loss(data.y, guess) - law.expected(loss, guess))[0], 0)


def test_categorical_draws(rng):
    law = Categorical(np.tile([0.2, 0.0, 0.8], (20_000, 1)))
    assert_mean(law.draw(rng)[:, None] == np.arange(3), [0.2, 0, 0.8])
    assert (law.mean[0], law.variance[0]) == pytest.approx((1.6, 0.64))


@pytest.mark.parametrize("number", [1, 2, 3])
def test_friedman_functions_match_scikit_learn(rng, number):
    X, y = getattr(datasets, f"make_friedman{number}")(2000, random_state=0)
    dgp = dgps.Nonlinear(10, f"friedman{number}", p=X.shape[1])
    np.testing.assert_allclose(dgp.mean(X), y)
    ours = dgp.sample(rng, 2000).X
    assert_mean(ours - X, 0)
    assert_mean(ours**2 - X**2, 0)


@pytest.mark.parametrize("lags", [1, 3])
def test_a_series_is_stationary_from_its_first_value(rng, lags):
    dgp = dgps.Autoregressive(3, [1.2, -0.5], lags=lags, sigma=2)
    response = [0.0, 1.0]
    for _ in range(200):
        response.append(1.2 * response[-1] - 0.5 * response[-2])
    covariance = 4 * linalg.toeplitz(np.correlate(response, response, "full")[201:][: lags + 3])
    samples = [dgp.sample(rng, 3) for _ in range(5000)]
    assert_second_moments(np.array([[*each.X[0, ::-1], *each.y] for each in samples]), covariance)
    assert_second_moments(dgp.test_sample(rng, 20_000, samples[0]).X, covariance[:lags, :lags])


def test_lags_come_most_recent_first(rng):
    dgp = dgps.Autoregressive(8, [0.5, 0, 0.2], lags=4)
    data = dgp.sample(rng, 8)
    np.testing.assert_array_equal(data.X[1:], np.column_stack([data.y, data.X])[:-1, :4])
    assert data.time.tolist() == list(range(8))
    assert dgp.true_support().tolist() == [True, False, True, False]
    assert with_settings(dgp, {"lags": 2}).true_support() is None


def test_tones_have_their_own_phases_and_circular_noise(rng):
    dgp = dgps.Harmonic(8, np.pi / 4 * np.arange(1, 4), [2, 0, 1], sigma=2)
    spectra = np.fft.fft([dgp.sample(rng, 8).y for _ in range(3000)]) / 8
    assert_mean(np.abs(spectra) ** 2, np.array([0, 4, 0, 1, 0, 0, 0, 0]) + 4 / 8)
    assert_mean(np.column_stack([spectra, spectra**2, spectra[:, 1] * spectra[:, 3].conj()]), 0)
    assert dgp.true_support().tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("kind", "progress"), [("gradual", [0, 0.25, 0.5, 0.75, 1]), ("abrupt", [0, 0, 1, 1, 1])]
)
def test_drift_moves_the_coefficients(rng, kind, progress):
    dgp = dgps.Drift(4, 2, beta=[1, 1], drift=8**0.5, kind=kind)
    samples = [dgp.sample(rng, 4) for _ in range(3000)]
    expected = 1 + np.outer(progress, [2, -2])
    assert_mean(np.array([each.X * each.y[:, None] for each in samples]), expected[:4])
    test = dgp.test_sample(rng, 20_000, samples[0])
    assert_mean(test.X * test.y[:, None], expected[4])


def test_hidden_orders(rng):
    by_response, by_input = (dgps.HiddenOrder(20, 2, by=by).sample(rng, 20) for by in ("response", "input"))
    assert (np.diff(by_response.y) > 0).all()
    assert (np.diff(by_input.X[:, 0]) > 0).all()
    assert by_response.time is None
    assert dgps.Autocorrelated(20, 2, hidden=True).sample(rng, 20).time is None


def test_autocorrelated_test_rows_continue_the_series(rng):
    dgp = dgps.Autocorrelated(3, 1, beta=[1], sigma=2, input_memory=0.8, noise_memory=-0.5, horizon=1)
    rows = []
    for _ in range(4000):
        data = dgp.sample(rng, 3)
        test = dgp.test_sample(rng, 1, data)
        x = np.append(data.X, test.X)
        rows.append([*x, *(np.append(data.y, test.y) - x)])
    assert_second_moments(np.array(rows), linalg.block_diag(powers(0.8, 4), 4 * powers(-0.5, 4)))


def test_clusters_share_inputs_and_effects(rng):
    dgp = dgps.Clustered(4, 1, beta=[1], sigma=2, clusters=2, icc=0.25, input_icc=0.7)
    samples = [dgp.sample(rng, 4) for _ in range(4000)]
    assert samples[0].groups.tolist() == [0, 0, 1, 1]
    rows = np.array([[*each.X[:, 0], *(each.y - each.X[:, 0])] for each in samples])
    assert_second_moments(rows, linalg.block_diag(*[powers(0.7, 2)] * 2, *[4 * powers(0.25, 2)] * 2))


def test_defaults_follow_the_settings_they_depend_on():
    assert with_settings(dgps.Linear(50, 5), {"p": 9}).true_support().sum() == 9
    assert with_settings(dgps.Nonlinear(50), {"function": "friedman1"}).true_support().sum() == 5
    assert (
        len(with_settings(dgps.Autoregressive(50, [0.5]), {"coefficients": [0.5, 0.2]}).true_support()) == 2
    )


@pytest.mark.parametrize(
    ("dgp", "mistakes"),
    [
        (
            dgps.Linear(9, 3),
            {"n": 0, "p": 2.5, "active": 4, "rho": 1, "sigma": 0, "noise": "t", "tail_df": 2},
        ),
        (dgps.Linear(9, 3, beta=[1]), {"beta": [1] * 4, "snr": 2, "active": 1, "fixed_x": "no"}),
        (dgps.Logistic(9, 3, [1]), {"beta": "1", "prevalence": 1, "binary": 4, "binary_share": 0}),
        (dgps.Hypercube(rule="sum"), {"p": 9, "rule": "last"}),
        (dgps.GaussianClasses(9, 3), {"classes": 1, "priors": [0.5, 0.6], "means": [[1]], "active": 4}),
        (dgps.Nonlinear(9, "friedman1"), {"p": 4, "function": "cosine", "coefficients": [1]}),
        (dgps.Autoregressive(9, [0.5]), {"coefficients": [0.7, 0.3], "lags": 0}),
        (dgps.Harmonic(9, [1, 2], [1, 1]), {"amplitudes": [1], "frequencies": [np.pi, -np.pi], "horizon": 0}),
        (dgps.Drift(9, 3), {"kind": "slow", "horizon": None, "change_at": 2}),
        (dgps.HiddenOrder(9, 3), {"by": "time", "fixed_x": True}),
        (dgps.Autocorrelated(9, 3), {"noise_memory": 1, "input_memory": -1}),
        (dgps.Clustered(40, 3), {"clusters": 41, "icc": 1.5}),
    ],
)
def test_a_bad_setting_is_named(dgp, mistakes):
    for key, value in mistakes.items():
        with pytest.raises(SettingError) as caught:
            with_settings(dgp, {key: value})
        assert caught.value.key == key
