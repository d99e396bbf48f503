"""Studies that compare models by their truths."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import simstudy as ss
from simstudy import dgps, estimators
from simstudy.report import write_report

MODELS = {
    "ours": estimators.Logistic(1),
    "theirs": LogisticRegression(tol=1e-10),
    "ml": estimators.Logistic(),
}
STUDY = ss.Study(
    dgps.Logistic(14, 2, [3, 0]),
    MODELS,
    loss=["auc", "brier"],
    truths=["Err_T", "risk_error"],
    keep=["coefficients"],
    replicates=12,
)


@pytest.fixture(scope="module")
def results():
    return STUDY.run(n_jobs=1)


def test_coefficients_and_the_distance_from_the_true_risks(results):
    data, cell = STUDY.data(0, 3), results.sel(replicate=3, loss="auc", model=["ours", "theirs"])
    fit = LogisticRegression(tol=1e-10).fit(data.X, data.y)
    assert results.term.values.tolist() == ["intercept", "x0", "x1"]
    np.testing.assert_allclose(cell.coefficients, [np.r_[fit.intercept_, fit.coef_[0]]] * 2, atol=1e-5)
    X = np.random.default_rng(0).standard_normal((200_000, 2))
    distance = np.abs(fit.predict_proba(X)[:, 1] - expit(3 * X[:, 0]))
    np.testing.assert_allclose(cell.risk_mae, distance.mean(), atol=4 * distance.std() / 100)


def test_separation_is_an_outcome(results):
    def separates(data):
        return LogisticRegression(C=1e9, max_iter=10_000).fit(data.X, data.y).score(data.X, data.y) == 1

    expected = [separates(STUDY.data(0, replicate)) for replicate in range(12)]
    assert any(expected)
    assert results.separated.sel(model="ml", loss="auc").values.tolist() == expected


def test_the_default_report_has_a_figure_for_each_loss(results, tmp_path):
    page = write_report(results, tmp_path).page
    assert [item.name for item in page.of("figure")] == [
        "true_error_auc",
        "true_error_brier",
        "spread_auc",
        "spread_brier",
    ]
    assert page.of("table")[0].content.header == ["Loss", *MODELS]
    assert not any("truth_" in heading for item in page.of("table") for heading in item.content.header)
