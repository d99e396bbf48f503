"""The methods that choose a model, against their definitions written out with plain refits."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import simstudy as ss
from simstudy import dgps, methods
from simstudy.estimators import KNN, LDA, OLS, BestSubset, FirstColumns, Majority
from simstudy.methods import BiasCorrectedCV, KFold

N = 43
rng = np.random.default_rng(0)
X = rng.standard_normal((N, 4))
y = 0.4 * X[:, 0] + rng.standard_normal(N)
ROWS, GROUPS = np.arange(N), np.arange(N) % 15
COLUMNS = [[], [0], [0, 1], [2, 3]]
MODELS = {"path": FirstColumns([0, 1, 2]), "other": OLS([2, 3])}
LABELS = ["path[size=0]", "path[size=1]", "path[size=2]", "other"]


def predictions(train, test, response=y):
    designs = [np.column_stack([np.ones(N), X[:, each]]) for each in COLUMNS]
    return np.array([each[test] @ np.linalg.lstsq(each[train], response[train])[0] for each in designs])


def errors(held, test):
    return (y[test] - predictions(np.setdiff1d(ROWS, held), test)) ** 2


def folds_of(response=y, groups=None, **settings):
    seen = []

    class Spy(KFold):
        def select(self, problem, rng):
            folds = self.folds(problem, rng)
            seen.extend(np.split(folds.test, folds.starts[1:-1]))
            return {"choice": 0}

    ss.assess(X, response, MODELS, {"spy": Spy(**settings)}, groups=groups)
    return seen


def pick(method, response=y, **options):
    return ss.selection(ss.assess(X, response, MODELS, {"m": method}, **options)).squeeze()


def test_the_correction_by_folds():
    folds = folds_of(k=5)
    by_fold = np.column_stack([errors(fold, fold).mean(axis=1) for fold in folds])
    cv = by_fold @ [len(fold) / N for fold in folds]
    got = pick(BiasCorrectedCV(5, "folds"))
    assert got.choice == LABELS[cv.argmin()] == pick(KFold(5)).choice
    assert got.estimate == pytest.approx(cv.min() + np.mean(by_fold[cv.argmin()] - by_fold.min(axis=0)))


@pytest.mark.parametrize(("unit", "groups"), [("row", None), ("group", GROUPS)])
def test_the_nested_correction(unit, groups):
    folds, outer = folds_of(groups=groups, k=5, unit=unit), []
    for fold in folds:
        inner = np.hstack([errors(np.r_[fold, other], other) for other in folds if other is not fold])
        outer += list(errors(fold, fold)[inner.mean(axis=1).argmin()])
    got = pick(BiasCorrectedCV(5, "nested", unit=unit), groups=groups)
    assert got.estimate == pytest.approx(np.mean(outer))
    if unit == "row":
        plain, drawn = stats.norm.interval(0.95, np.mean(outer), stats.sem(outer)), pick(BiasCorrectedCV(5))
        assert (got.lower.item(), got.upper.item()) == pytest.approx(
            (min(plain[0], drawn.lower.item()), max(plain[1], drawn.upper.item()))
        )


def test_the_nested_correction_of_a_metric():
    classes = (y > 0) * 1.0
    folds = folds_of(classes, k=3, stratify=True)

    def auc(held, test):
        scores = predictions(np.setdiff1d(ROWS, held), test, classes).round(10)
        return np.array([roc_auc_score(classes[test], each) for each in scores])

    inner = [sum(auc(np.r_[fold, other], other) for other in folds if other is not fold) for fold in folds]
    outer = [auc(fold, fold)[each.argmax()] for fold, each in zip(folds, inner, strict=True)]
    assert pick(BiasCorrectedCV(3, "nested", True), classes, loss="auc").estimate == pytest.approx(
        np.mean(outer)
    )


@pytest.mark.parametrize(("unit", "groups"), [("row", None), ("group", GROUPS)])
def test_the_bootstrap_correction(unit, groups):
    losses, units, scores = np.empty((4, N)), ROWS if groups is None else groups, []
    for fold in folds_of(groups=groups, k=5, unit=unit):
        losses[:, fold] = errors(fold, fold)
    for drawn in np.random.default_rng(1).integers(units.max() + 1, size=(10_000, units.max() + 1)):
        counts = np.bincount(drawn, minlength=N)[units]
        if not counts.all():
            scores.append(losses[(losses @ counts).argmin(), counts == 0].mean())
    got = pick(BiasCorrectedCV(5, unit=unit), groups=groups)
    assert got.estimate == pytest.approx(np.mean(scores), abs=4 * np.std(scores) / np.sqrt(900))
    shares = [np.mean(np.array(scores) < bound.item()) for bound in (got.lower, got.upper)]
    assert shares == pytest.approx([0.025, 0.975], abs=4 * np.sqrt(0.025 * 0.975 / 900))


def test_a_rolling_choice_never_sees_its_future():
    time = np.random.default_rng(2).permutation(N)
    order = np.argsort(time)
    tested = [
        (y[order[at : at + 5]] - predictions(order[:at], order[at : at + 5])) ** 2 for at in range(20, N, 5)
    ]
    outer = [tested[at][np.hstack(tested[:at]).mean(axis=1).argmin()] for at in range(1, len(tested))]
    got = pick(methods.RollingChoice(20, 5), time=time)
    assert got.estimate == pytest.approx(np.concatenate(outer).mean())
    assert got.choice == LABELS[np.hstack(tested).mean(axis=1).argmin()]


def test_monte_carlo_cv_draws_every_test_set_equally_often():
    seen = []

    class Spy:
        def fit(self, X, y):
            pass

        def predict(self, X):
            seen.append(tuple(sorted(X[:, 0].astype(int))))
            return np.zeros(len(X))

    results = ss.assess(ROWS[:5], y[:5], {"spy": Spy()}, {"m": methods.MonteCarloCV(2000, 0.4)})
    assert results.estimate.item() == pytest.approx(np.mean(y[np.array(seen)] ** 2))
    counts = np.unique(seen, axis=0, return_counts=True)[1]
    assert len(counts) == 10
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("kind", ["bootstrap", "folds", "nested"])
def test_the_pick_is_that_of_kfold_also_among_ties(kind):
    models = {"knn": KNN([1, 3, 9, 200]), "lda": LDA(), "majority": Majority(), "subset": BestSubset()}
    chosen = {"cv": KFold(5), "own": BiasCorrectedCV(5, kind)}
    study = ss.Study(
        dgps.GaussianClasses(20, 41, separation=1), models, chosen, loss="zero_one", replicates=20
    )
    picks = ss.selection(study.run(n_jobs=1))
    assert (picks.choice.sel(procedure="cv") == picks.choice.sel(procedure="own")).all()
    assert picks.estimate.notnull().all()
    own, measures = picks.sel(procedure="own"), picks.value.sel(procedure="own")
    assert measures.sel(measure="bias") == pytest.approx((own.estimate - own.truth).mean().item())
    covered = ((own.lower <= own.truth) & (own.truth <= own.upper)).mean().item()
    assert measures.sel(measure="coverage").fillna(0) == pytest.approx(covered)


def test_an_estimator_that_fails_on_real_data_is_no_candidate():
    class Broken:
        def fit(self, X, y):
            raise RuntimeError("no licence")

        def predict(self, X):
            return X[:, 0]

    results = ss.assess(X, y, {"broken": Broken()} | MODELS, {"m": BiasCorrectedCV()})
    assert ss.selection(results).estimate == pick(BiasCorrectedCV()).estimate
    assert ss.incidents(results)["message"].tolist() == ["no candidate: no licence"]


def test_two_groups_give_an_interval_on_one_degree_of_freedom():
    got, plain = (pick(kind(2, unit="group"), groups=ROWS % 2) for kind in (BiasCorrectedCV, KFold))
    assert got.upper - got.estimate == pytest.approx(stats.t.ppf(0.975, 1) * got.se.item())
    assert got.lower >= 0
    assert got.choice == plain.choice
