"""The controls of every built-in DGP have the mean 0."""

import numpy as np
import pytest

import simstudy as ss
from simstudy import dgps, estimators
from simstudy.dgps.shared.controls import noise_controls

REPLICATES = 4000
# In standard errors. About 80 right controls pass together 199 times in 200.
LIMIT = 4
# Few rows, so that a bias of the order 1/n shows.
CASES = {
    "heteroskedastic": dgps.Linear(12, 3, noise="heteroskedastic"),
    "contaminated": dgps.Linear(12, 3, noise="contaminated", fixed_x=True),
    "no noise": dgps.Linear(12, 3, beta=[0.1, 0.7, 0.3], sigma=0, rho=0.5),
    "sorted": dgps.HiddenOrder(12, 3),
    "curve": dgps.Nonlinear(12),
    "logistic": dgps.Logistic(12, 3, [2.0], binary=2, binary_share=0.1),
    "counts": dgps.Poisson(12, 3, [0.5]),
    "autocorrelated": dgps.Autocorrelated(12, 3, sigma=2, horizon=2),
    "autoregression": dgps.Autoregressive(12, [0.6, 0.3], lags=4, sigma=2),
    "too few lags": dgps.Autoregressive(12, [0.2, 0.7], lags=1),
    "clusters": dgps.Clustered(12, 3, sigma=2, clusters=5, icc=0.3),
    "drift": dgps.Drift(12, 3, sigma=2, drift=2),
    "rare classes": dgps.GaussianClasses(12, 3, classes=3, priors=[0.6, 0.3, 0.1]),
    "balanced classes": dgps.GaussianClasses(11, 20, priors=[0.3, 0.7], balanced=True),
    "tones": dgps.Harmonic(12, [0.5, 1.3], [1, 0.5], sigma=2),
    "first input": dgps.Hypercube(12, 3),
    "sum of inputs": dgps.Hypercube(12, 11, "sum"),
    "censored": dgps.Survival(12, 3, [0.5, 1], censoring=0.6, shape=2, rho=0.4),
    "uncensored": dgps.Survival(12, 3, [0.5], censoring=0),
}


def are_centred(values):
    return abs(values.mean(axis=0)) <= LIMIT * values.std(axis=0) / len(values) ** 0.5


def drawn(dgp, controls):
    rng = np.random.default_rng(0)
    return np.array([list(controls(dgp.sample(rng, dgp.n)).values()) for _ in range(REPLICATES)])


def kept(dgp, replicates, keep=("controls",)):
    special = {dgps.Survival: estimators.Cox(), dgps.Harmonic: estimators.Harmonics(size=1)}
    estimator = special.get(type(dgp), estimators.KNN(1))
    settings = {"keep": list(keep), "replicates": replicates, "test_size": 20, "truths": ["Err_T"]}
    if isinstance(dgp, dgps.GaussianClasses):
        settings["loss"] = "zero_one"
    return ss.Study(dgp, {"fit": estimator}, **settings).run(1)


def test_every_built_in_dgp_has_a_case():
    assert {type(dgp).__name__ for dgp in CASES.values()} | {"Population"} == set(dgps.__all__)


@pytest.mark.parametrize("name", CASES)
def test_controls_have_the_mean_zero(name):
    values = drawn(CASES[name], CASES[name].controls)
    assert are_centred(values).all()
    assert (values.std(axis=0) > 1e-3).all() if name != "no noise" else not values.any()


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("target", ["size", "town"])
def test_controls_of_a_file_have_the_mean_zero(target, replace, tmp_path):
    (file := tmp_path / "houses.csv").write_text("size,town\n1.5,b\n2.5,c\n3.5,a\n9.5,b\n5.5,b\n0.5,c\n")
    results = kept(dgps.Population(file, target, 3, replace=replace), 1000)
    values = results["controls"].transpose("replicate", "control").values
    assert are_centred(values).all()
    assert values.std(axis=0).all()


@pytest.mark.parametrize("name", ["autocorrelated", "autoregression"])
def test_controls_for_independent_noise_would_fail_for_a_series(name):
    dgp = CASES[name]
    assert not are_centred(drawn(dgp, lambda data: noise_controls(dgp.conditional(data), data))).all()


@pytest.mark.parametrize("name", CASES)
def test_keeping_controls_changes_no_other_value(name):
    plain, results = kept(CASES[name], 3, keep=()), kept(CASES[name], 3)
    assert np.isfinite(results["controls"]).all()
    assert np.isfinite(plain["Err_T"]).any()
    np.testing.assert_array_equal(results["Err_T"], plain["Err_T"])
