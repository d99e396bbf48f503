from inspect import Parameter

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import ShuffleSplit

import simstudy as ss
from simstudy import dgps, estimators, methods, testing
from simstudy.settings import parameters

#: Settings for the classes that need some, or whose defaults are slow.
SETTINGS = {
    dgps.Autoregressive: {"coefficients": [0.5]},
    dgps.Harmonic: {"frequencies": [1.0], "amplitudes": [2.0]},
    dgps.Logistic: {"beta": [1.0]},
    dgps.Poisson: {"beta": [0.5]},
    dgps.Survival: {"beta": [1.0]},
    estimators.Forest: {"n_estimators": 5},
    dgps.Population: {"path": "rows.csv", "target": "y"},
    estimators.Harmonics: {"frequencies": [1.0, 2.0]},
    estimators.Tuned: {"estimator": estimators.Ridge([0.1, 10]), "by": methods.KFold(4)},
    estimators.Screened: {"estimator": estimators.OLS(), "keep": 2},
    methods.Splits: {"cv": ShuffleSplit(3)},
    methods.NestedCV: {"k": 4, "repeats": 2},
    methods.Bootstrap: {"resamples": 20},
    methods.CovariancePenalty: {"resamples": 20},
    methods.ConservativeZ: {"repeats": 3, "halvings": 2},
}
DATA = {estimators.Harmonics: dgps.Harmonic(40, [1.0], [2.0]), estimators.SmoothingSpline: dgps.Nonlinear(40)}


@pytest.mark.parametrize("kind", [kind for kinds in testing.discover().values() for kind in kinds])
def test_built_in_components_conform(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows.csv", np.random.default_rng(0).random((90, 2)), delimiter=",", header="x,y", comments="")
    sizes = {
        name: size for name, size in (("n", 60), ("p", 3)) if parameters(kind).get(name) is Parameter.empty
    }
    testing.check(kind(**sizes, **SETTINGS.get(kind, {})), DATA.get(kind))


def test_a_scikit_learn_classifier_conforms():
    testing.check(RandomForestClassifier(3), loss="log")


class GlobalNoise:
    n = 20

    def sample(self, rng, n):
        return ss.Data(rng.random((n, 1)), np.random.default_rng().random(n))


class WrongTruth:
    n = 20

    def sample(self, rng, n):
        return ss.Data(rng.random((n, 1)), rng.standard_normal(n))

    def true_error(self, fit, loss, training):
        return np.array([0.8])


class WrongControl:
    n = 20

    def sample(self, rng, n):
        return ss.Data(rng.random((n, 1)), rng.standard_normal(n))

    def controls(self, data):
        return {"spread": data.y.var() - 1}


class Unseeded:
    def fit(self, X, y):
        self.level = np.random.default_rng().random()

    def predict(self, X):
        return np.full(len(X), self.level)


class Transductive(Unseeded):
    def predict(self, X):
        return X[:, 0] - X[:, 0].mean()


class AveragesModels:
    def estimate(self, problem, rng):
        return {"estimate": np.full_like(problem.apparent(), problem.apparent().mean())}


@pytest.mark.parametrize(
    ("component", "rule"),
    [
        (GlobalNoise(), "randomness from rng"),
        (WrongTruth(), "a test sample gives"),
        (WrongControl(), "'spread' must have the mean 0"),
        (Unseeded(), "fresh fit"),
        (Transductive(), "other rows"),
        (AveragesModels(), "rest of its path"),
    ],
)
def test_a_broken_component_is_told_its_fault(component, rule):
    with pytest.raises(AssertionError, match=rule):
        testing.check(component)
