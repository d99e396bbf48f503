import numpy as np
import pytest
from refitting import data_of, fast, refitted, split_kinds
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_selection import SelectKBest, f_classif, f_regression, r_regression
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as SklearnRidge
from sklearn.pipeline import make_pipeline

from simstudy.core.estimator import Context
from simstudy.core.fit import LinearFit
from simstudy.errors import InputError, NotApplicable
from simstudy.estimators.linear.least_squares import Ridge
from simstudy.estimators.linear.nested import FirstColumns
from simstudy.estimators.screening import Screened, rank_inputs
from simstudy.estimators.smoothers.nadaraya_watson import NadarayaWatson
from simstudy.settings import with_settings


def test_ranking_matches_scikit_learn():
    X, y = load_diabetes(return_X_y=True)
    shifted = X * np.geomspace(1e-3, 1e6, 10) + 1e6
    assert rank_inputs(shifted, y + 1e9).tolist() == np.argsort(-f_regression(X, y)[0]).tolist()
    assert rank_inputs(X, y, signed=True).tolist() == np.argsort(-r_regression(X, y)).tolist()
    X, y = load_wine(return_X_y=True)
    assert rank_inputs(X, y, classes=3).tolist() == np.argsort(-f_classif(X, y)[0]).tolist()


def test_ties_constants_and_complex_responses():
    rng = np.random.default_rng(0)
    x, noise = rng.standard_normal((2, 30))
    X = np.column_stack([np.full(30, 0.1), -x, 3 * x + 7, x / 7])
    assert rank_inputs(X, x + noise).tolist() == [1, 2, 3, 0]
    assert rank_inputs(X, x + noise, signed=True).tolist() == [2, 3, 0, 1]
    assert rank_inputs(X, np.full(30, 0.1)).tolist() == [0, 1, 2, 3]
    X, y = rng.standard_normal((30, 8)), x + 2j * noise
    assert rank_inputs(X, y).tolist() == np.argsort(-np.abs(np.corrcoef(X.T, y)[-1, :-1])).tolist()
    with pytest.raises(NotApplicable, match="no sign"):
        rank_inputs(X, y, signed=True)
    with pytest.raises(InputError, match="NaN"):
        rank_inputs(X, x * np.nan)


@pytest.mark.parametrize("signed", [False, True])
def test_fast_paths_equal_refitting(signed):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((30, 60))
    y = X[:, 40] - X[:, 7] + rng.standard_normal(30)

    def predict(X, y, X_new):
        correlations = np.corrcoef(X.T, y)[-1, :-1]
        kept = np.argsort(-(correlations if signed else np.abs(correlations)))[:3]
        return [SklearnRidge(alpha).fit(X[:, kept], y).predict(X_new[:, kept]) for alpha in (0.1, 5)]

    for name, pairs in split_kinds(rng, 30).items():
        means = fast(Screened(Ridge([0.1, 5]), 3, signed), X, y, pairs)
        np.testing.assert_allclose(means, refitted(predict, X, y, pairs), atol=1e-8, err_msg=name)


def test_classifiers_equal_a_scikit_learn_pipeline():
    X, y = load_wine(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    pairs = split_kinds(np.random.default_rng(2), len(y))["unequal_folds"]
    for inner in (LogisticRegression(), NadarayaWatson(0.7)):

        def predict(X, y, X_new, inner=inner):
            if isinstance(inner, LogisticRegression):
                return make_pipeline(SelectKBest(k=4), inner).fit(X, y).predict_proba(X_new)[None]
            kept = SelectKBest(k=4).fit(X, y).get_support()
            return inner.fit(X[:, kept], y).predict_proba(X_new[:, kept])[None]

        expected = refitted(predict, X, y, pairs)
        np.testing.assert_allclose(fast(Screened(inner, 4), X, y, pairs, "probability"), expected, atol=1e-8)
        np.testing.assert_array_equal(fast(Screened(inner, 4), X, y, pairs, "label"), expected.argmax(axis=2))


def test_it_passes_on_the_path_and_support_but_no_df():
    X, y = load_diabetes(return_X_y=True)
    model = Screened(FirstColumns(), 2)
    assert (model.path_setting, model.path(10), model.path(1)) == ("size", [0, 1, 2], [0, 1])
    fit = model.solver(data_of(X, y, classes=0), Context()).full
    assert [np.flatnonzero(used).tolist() for used in fit.support] == [[], [2], [2, 8]]
    assert isinstance(fit, LinearFit)
    assert fit.df is None
    np.testing.assert_allclose(fit.predict(X).T, FirstColumns().fit(X[:, [2, 8]], y).predict(X[:, [2, 8]]))
    changed = with_settings(Screened(Ridge(), 99), {"estimator": {"alpha": [1, 2]}})
    assert changed.flexibility["alpha"] == "falls"
    np.testing.assert_allclose(changed.fit(X, y).predict(X), Ridge([1, 2]).fit(X, y).predict(X))
