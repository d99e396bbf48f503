"""Rows to predict for, in a test sample or on their own, that are unlike the training rows."""

import numpy as np
import pandas as pd
import pytest

import simstudy as ss


class MissesTestInputs:
    n = 40

    def __init__(self, classes):
        self.classes = classes

    def sample(self, rng, n):
        X = rng.standard_normal((n, 1))
        score = 3 * X[:, 0] + rng.standard_normal(n)
        X[self.n :: 50] = np.nan
        return (
            ss.Data(X, np.digitize(score, [-1, 1][: self.classes - 1]), classes=self.classes)
            if self.classes
            else ss.Data(X, score)
        )


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_missing_inputs_in_a_test_sample_give_no_true_error(classes):
    own = ss.estimators
    models = [own.Tree(), own.Forest(3), own.KNN(3), own.NadarayaWatson()]
    if classes:
        models += [own.Logistic(1), own.LogisticLasso(0.01), own.LDA()]
    else:
        models += [own.OLS(), own.Lasso(0.1), own.Polynomial(2), own.SmoothingSpline(1), own.BestSubset(1)]
    named, loss = {type(each).__name__: each for each in models}, "zero_one" if classes else "squared"
    study = ss.Study(MissesTestInputs(classes), named, loss=loss, test_size=200, replicates=1)
    with pytest.raises(ValueError, match=r"(?s)Every replicate failed.*in the test sample, X has NaN"):
        study.run(n_jobs=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X[["b", "a", "site"]], "has the columns"),
        (lambda X: X.rename(columns={"a": "c"}), "has the columns"),
        (lambda X: X.assign(a=pd.Categorical(X["a"] > 0.5)), "'a' holds categories or text"),
        (lambda X: X.assign(site=1.0), "'site' holds numbers"),
    ],
)
def test_new_rows_must_have_the_columns_of_the_training_rows(change, message):
    class Frames:
        n = 20

        def sample(self, rng, n):
            X = pd.DataFrame({"a": rng.random(n), "b": rng.random(n), "site": rng.choice(["p", "q"], n)})
            return ss.Data(X, rng.random(n))

        def test_sample(self, rng, size, training):
            return (sample := self.sample(rng, size)).replace(X=change(sample.table))

    with pytest.raises(ValueError, match=message):
        ss.Study(Frames(), {"ols": ss.estimators.OLS()}, replicates=1).run(n_jobs=1)
    data = Frames().sample(np.random.default_rng(0), 20)
    with pytest.raises(ValueError, match=message):
        ss.estimators.OLS().fit(data.table, data.y).predict(change(data.table))


@pytest.mark.parametrize("model", [ss.estimators.OLS(), ss.estimators.Tree(), ss.estimators.KNN(2)], ids=repr)
def test_a_built_in_predicts_for_no_unseen_level_or_missing_input(model):
    X = pd.DataFrame({"dose": [1.0, 2, 3, 4, 5, 6], "site": list("xyzxyz")})
    model.fit(X, [1.5, 2, 4, 3, 6, 9])
    with pytest.raises(ValueError, match="'site' has the level 'w'"):
        model.predict(X.assign(site="w"))
    for column in X:
        with pytest.raises(ValueError, match=f"'{column}' has missing values"):
            model.predict(X.assign(**{column: X[column].mask(X.index == 2)}))
    np.testing.assert_allclose(model.predict(X.iloc[1:2]), model.predict(X)[1:2])


def test_imputed_inputs_are_not_blamed_for_a_model_that_does_not_apply():
    dgp = MissesTestInputs(0)
    dgp.incomplete = True
    study = ss.Study(dgp, {"knn": ss.estimators.KNN([3, 50])}, test_size=200, replicates=1)
    assert study.run(n_jobs=1)["Err_T"].notnull().values.ravel().tolist() == [True, False]
