"""What a response, a column or a setting means is declared or settled once, never guessed from a name."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import simstudy as ss
from simstudy import dgps, estimators, methods
from simstudy.analysis import selection
from simstudy.core.splits import SplitBatch

rng = np.random.default_rng(0)
X = rng.standard_normal((40, 2))
y = X[:, 0] + rng.standard_normal(40)
OLS, LOO = {"ols": estimators.OLS()}, {"loo": methods.LOO()}


def run(dgp, models, chosen, **options):
    return ss.Study(dgp, models, chosen, **{"replicates": 2, "test_size": 50} | options).run(n_jobs=1)


class Counts(ss.DGP):
    n = 30

    def __init__(self, response=None):
        self.response = response

    def stream_settings(self):
        return {}

    def sample(self, rng, n):
        return ss.Data(rng.random(n), rng.poisson(12, n), response=self.response)


def test_counts_have_one_reading_for_the_whole_cell():
    knn = {"knn": estimators.KNN(10)}
    with pytest.raises(ss.InputError, match='response="classes" or response="numeric"'):
        run(Counts(), knn, LOO, loss="log")
    counts, numbers = (run(Counts(x), knn, LOO, loss="log", replicates=30) for x in ("counts", "numeric"))
    assert (counts["estimate"] < 4).all()
    assert (numbers["estimate"] < 4).all()
    counts, numbers = (run(Counts(x), knn, LOO, replicates=30) for x in ("counts", "numeric"))
    np.testing.assert_array_equal(counts["estimate"], numbers["estimate"])


def test_neighbours_classify_beside_a_classifier():
    classes = np.digitize(y, [-0.5, 0.5])
    models = {"knn": estimators.KNN(1), "lda": estimators.LDA(), "twin": KNeighborsClassifier(1)}
    results = ss.assess(X, classes, models, LOO).squeeze()
    assert (results["loss"], *results["status"]) == ("zero_one", 0, 0, 0)
    assert results["estimate"][0] == results["estimate"][2]


def test_pandas_objects_in_different_orders_are_refused_with_both_remedies():
    frame, response = pd.DataFrame(X), pd.Series(y).sort_values()
    with pytest.raises(ss.InputError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
        ss.assess(frame, response, OLS, LOO)
    assert (
        ss.assess(frame, response.loc[frame.index], OLS, LOO)["estimate"]
        == ss.assess(X, y, OLS, LOO)["estimate"]
    )


class Labelled(Counts):
    def __init__(self, column, family="a", k=1):
        self.column, self.family, self.k = column, family, k

    def sample(self, rng, n):
        return ss.Data(rng.random(n), rng.random(n), **{self.column: np.arange(n) // 10})


def test_a_column_named_origin_groups_nothing():
    models = {"tuned": estimators.Tuned(estimators.KNN([1, 3, 9]), methods.KFold(3))}
    origin, other = (run(Labelled(name), models, {"cv": methods.KFold(3)}) for name in ("origin", "other"))
    np.testing.assert_array_equal(origin["estimate"], other["estimate"])
    assert (origin["status"] == 0).all()


def test_family_and_k_are_ordinary_axes(tmp_path):
    grid = {"dgp": {"family": ["a", "b"], "k": [1, 2, 3]}, "methods": {"cv": {"k": [2, 5]}}}
    results = run(Labelled("site"), OLS, {"cv": methods.KFold()}, grid=grid)
    assert results["estimate"].shape == (2, 3, 2, 1, 2)
    assert results["procedure_k"].values.tolist() == [2, 5]
    assert ss.summarize(results)["value"].sizes["k"] == 3
    assert ss.report.write_report(results, tmp_path)


def test_a_batch_from_a_users_tuning_method_keeps_groups_apart():
    class EveryOther:
        def estimate(self, problem, rng):
            return problem.scores(SplitBatch.holding_out(problem.n, [np.arange(0, 20, 2)]))[:, 0]

    trained_on = []

    class Spy:
        def fit(self, X, y, groups):
            trained_on.append(groups)

        def predict(self, X):
            return np.zeros(len(X))

    estimators.Tuned(Spy(), EveryOther()).fit(X, y, groups=np.arange(40) // 2)
    assert set(trained_on[0]) == set(range(10, 20))


class Window:
    def __init__(self, k=1):
        self.k = k

    def fit(self, X, y):
        self.level = y[: self.k].mean()

    def predict(self, X):
        return np.full(len(X), self.level)


@pytest.mark.parametrize(("sense", "simplest"), [("rises", 2), ("falls", 9), (None, None)])
def test_the_one_se_rule_needs_a_declared_flexibility(sense, simplest):
    kind = type("Declared", (Window,), {"flexibility": {"k": sense}}) if sense else Window
    grid = {"estimators": {"window": {"k": [5, 9, 2]}}}
    results = run(dgps.Linear(20, 1), {"window": kind()}, {"cv": methods.KFold(3)}, grid=grid, replicates=1)
    wide = results.assign(se=results["se"] + 99)
    if sense:
        assert selection(wide, "one_se")["choice"].item() == f"window[k={simplest}]"
    else:
        assert selection(wide)["choice"].item()
        with pytest.raises(ss.InputError, match="flexibility"):
            selection(wide, "one_se")


def test_rounding_breaks_no_tie():
    results = ss.assess(X, y, {"knn": estimators.KNN([1, 5, 9])}, LOO)
    tied = results.assign(estimate=results["estimate"].copy(data=[[0.3], [0.1 + 0.2], [0.4]]))
    assert selection(tied)["choice"].item() == "knn[k=5]"
