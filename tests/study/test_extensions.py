"""A kind of response, an outcome and a method that chooses, each added from outside."""

import numpy as np
import pytest

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.analysis import selection


class Angle(ss.Response):
    """Degrees, of which 359 and 1 are close."""

    name = read_as = "angle"

    def coded(self, y):
        return np.radians(y % 360)

    def as_given(self, y):
        return np.degrees(y)


class Bearing(ss.Fit):
    def __init__(self, angle):
        self.angle = angle

    def predict(self, X):
        return np.full((1, len(X)), self.angle)


class MeanDirection(ss.Estimator):
    responses = frozenset({"angle"})

    def train(self, data, context):
        return Bearing(np.angle(np.exp(1j * data.y).sum()))


class Wind(ss.DGP):
    n = 4

    def sample(self, rng, n):
        return ss.Data(rng.random(n), np.resize([350, 10], n), response=Angle())


def test_a_new_kind_of_response():
    def angular(y, prediction):
        return 1 - np.cos(y - prediction)

    models = {"direction": MeanDirection(), "ols": estimators.OLS()}
    results = ss.Study(Wind(), models, {"apparent": methods.Apparent()}, loss=angular, replicates=1).run()
    results = results.squeeze()
    np.testing.assert_allclose([results["estimate"][0], results["Err_T"][0]], 1 - np.cos(np.radians(10)))
    assert "does not take" in ss.incidents(results)["message"][0]


class Leverage(ss.Outcome):
    def measure(self, problem):
        return {"trace": np.trace(problem.refitted(np.eye(problem.n)), axis1=1, axis2=2)}


def test_a_new_outcome(tmp_path):
    models = {"first": estimators.FirstColumns([0, 2]), "knn": estimators.KNN(4)}
    study = ss.Study(dgps.Linear(20, 3), models, {}, truths=["Err_T", Leverage()], replicates=2)
    results = study.run(n_jobs=1, output=tmp_path)
    np.testing.assert_allclose(ss.load(tmp_path)["trace"], [[1, 3, 20 / 4]] * 2)
    assert results["Err_T"].notnull().all()


class RunnerUp(ss.Method):
    def select(self, problem, rng):
        rows = np.arange(problem.n)
        errors = problem.losses([(np.delete(rows, row), [row]) for row in rows]).mean(axis=1)
        return {"choice": np.argsort(errors)[1], "estimate": np.sort(errors)[1]}


@pytest.mark.parametrize("loss", ["squared", ["squared", "absolute"]])
def test_a_method_that_chooses_among_all_models(loss):
    models = {"first": estimators.FirstColumns([0, 1, 3]), "knn": estimators.KNN([2, 5])}
    chosen = {"loo": methods.LOO(), "second": RunnerUp()}
    results = ss.Study(dgps.Linear(20, 3), models, chosen, loss=loss, replicates=5, test_size=50).run(
        n_jobs=1
    )
    picks, loo = selection(results).sel(procedure="second"), results["estimate"].sel(procedure="loo")
    second = loo.where(loo > loo.min("model"))
    np.testing.assert_array_equal(picks["choice"], second.idxmin("model"))
    np.testing.assert_allclose(picks["estimate"], second.min("model"))
    np.testing.assert_array_equal(picks["truth"], results["Err_T"].sel(model=picks["choice"]))
    assert not len(ss.incidents(results))


def test_a_method_that_chooses_can_be_checked():
    ss.testing.check(RunnerUp())
