"""The penalised core's families against R, scikit-learn, the conditions for a minimum, and refitting."""

import numpy as np
import pytest
from class_designs import KINDS, centre, design
from r_values import R, table
from refitting import data_of, split_kinds
from scipy.linalg import null_space
from scipy.special import softmax
from sklearn import linear_model
from sklearn.datasets import load_diabetes, load_wine
from sklearn.preprocessing import StandardScaler

import simstudy as ss
from simstudy.core.estimator import Context, Solver
from simstudy.core.splits import SplitBatch
from simstudy.estimators import Cox, ElasticNet, GroupLasso, Lasso, Logistic, LogisticLasso, Poisson, Ridge


def with_intercept(model):
    return np.vstack([model.intercept_, model.coef_]).T.ravel()


def close(actual, expected, tolerance=1e-7):
    np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), rtol=tolerance, atol=tolerance)


def test_cox_matches_coxph_on_tied_times():
    X, time, status = table("veteran", "time", "status")
    cox = Cox().fit(X, time, status)
    close(cox.coef_, R["cox"], 1e-9)
    close(cox.predict_survival(X[:3], [1, 30, 100, 250]), R["cox_curves"], 1e-9)
    close(Cox(20 / len(X)).fit(X, time, status).coef_, R["cox_ridge"], 1e-9)


def test_penalised_cox_matches_glmnet():
    X, time, status = table("veteran", "time", "status")
    close(Cox([0.2, 0.03], 0.5, True).fit(X, time, status).coef_.T, R["cox_net"], 1e-6)
    close(Cox([0.2, 0.03], 1).fit(X, time, status).coef_.T, R["cox_lasso"], 1e-6)


def test_poisson_matches_glm_glmnet_and_scikit_learn():
    X, days = table("quine", "days")
    model = Poisson().fit(X, days)
    close(np.r_[model.intercept_, model.coef_], R["poisson"], 1e-9)
    close(with_intercept(Poisson([2, 0.3], 0.5, True).fit(X, days)), R["poisson_net"], 1e-6)
    theirs = linear_model.PoissonRegressor(alpha=0.5, solver="newton-cholesky", tol=1e-12).fit(X, days)
    close(Poisson(0.5).fit(X, days).predict(X), theirs.predict(X))
    results = ss.assess(X, days, {"m": Poisson()}, {"aic": ss.methods.AIC()}, loss="log")
    close(2 * len(X) * results["estimate"], R["poisson_aic"], 1e-10)


def test_firth_matches_logistf_also_under_separation():
    X, low, _ = table("birthwt", "low", "race")
    for rows, name in ((slice(None), "firth"), (slice(2, None, 9), "firth_separated")):
        model = Logistic(firth=True).fit(X[rows], low[rows])
        close(np.r_[model.intercept_, model.coef_[0]], R[name])
    assert Logistic().train(data_of(X[2::9], low[2::9]), Context()).separated[0]


def test_firth_adds_a_half_to_each_cell_of_a_table():
    model = Logistic(firth=True).fit([0] * 5 + [1] * 3, [0] * 5 + [0, 1, 1])
    close(model.predict_proba([0, 1])[:, 1], [0.5 / 6, 2.5 / 4], 1e-9)
    with pytest.raises(ValueError, match="penalty of its own"):
        Logistic(C=1, firth=True)


def test_classes_match_glmnet_and_multinom():
    X, low, race = table("birthwt", "low", "race")
    close(with_intercept(LogisticLasso([0.1, 0.01], True, 0.3).fit(X, low)), R["logistic_net"], 1e-6)
    close(Logistic().fit(X, race).predict_proba(X[:4]).T, R["multinomial"], 1e-6)
    close(LogisticLasso([0.05, 0.01], True).fit(X, race).predict_proba(X[:4]).T, R["multinomial_lasso"], 1e-6)
    results = ss.assess(X, race, {"m": Logistic()}, {"aic": ss.methods.AIC()}, loss="log")
    close(2 * len(X) * results["estimate"], R["multinomial_aic"], 1e-9)


@pytest.mark.parametrize("rows", [slice(None), slice(120)], ids=["all classes", "one absent"])
def test_multinomial_ridge_matches_scikit_learn(rows):
    X, y = load_wine(return_X_y=True)
    X, y = StandardScaler().fit_transform(X)[rows] + 1, y[rows]
    theirs = linear_model.LogisticRegression(C=0.3, solver="newton-cg", tol=1e-12).fit(X, y)
    fit = Logistic(0.3).train(data_of(X, y, classes=3), Context())
    close(fit.predict(X)[0][:, theirs.classes_], theirs.predict_proba(X))
    ours = Logistic(0.3).fit(X, y)
    assert ours.coef_.shape == theirs.coef_.shape
    close(np.c_[ours.intercept_, ours.coef_], np.c_[theirs.intercept_, theirs.coef_])


@pytest.mark.parametrize(("rows", "ratio"), [(442, 0.5), (12, 0.9), (8, 0.05), (442, 1)])
def test_elastic_net_matches_scikit_learn(rows, ratio):
    X, y = (each[:rows] for each in load_diabetes(return_X_y=True, scaled=False))
    for alpha, coef in zip([30, 1], ElasticNet([30, 1], ratio).fit(X, y).coef_.T, strict=True):
        theirs = linear_model.ElasticNet(alpha=alpha, l1_ratio=ratio, tol=1e-15, max_iter=10**6).fit(X, y)
        close(coef, theirs.coef_, 1e-6)


def test_an_elastic_net_without_a_lasso_is_a_ridge():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    net, ridge = ElasticNet(0.3, 0, True).fit(X, y), Ridge(0.3 * len(y), standardize=True).fit(X, y)
    close(np.r_[net.predict(X), net.df], np.r_[ridge.predict(X), ridge.df], 1e-9)


def case(family, kind, rng):
    X, y = design(kind, rng, classes=3 if family in ("multinomial", "counts", "survival") else 2)
    if family == "survival":
        return data_of(X, 3 - y + rng.integers(4, size=len(y)), event=rng.random(len(y)) < 0.7)
    if family == "counts":
        return data_of(X, rng.poisson(0.2 + y**2), response="counts")
    if family == "numbers":
        return data_of(X, y + rng.standard_normal(len(y)))
    return data_of(X, y, response="classes")


ESTIMATORS = {
    "numbers": [ElasticNet([0.02, 0.3], 0.5, True), ElasticNet(0.05, 0.9), ElasticNet("auto", 0.5, True)],
    "counts": [Poisson([0.1, 0, 1]), Poisson([0.3, 0.02], 1, True), Poisson("auto", 0.5, True)],
    "survival": [Cox([0, 0.1]), Cox([0.02, 0.2], 1, True), Cox("auto", 0.5, True), Cox(columns=[1])],
    "classes": [Logistic(firth=True), LogisticLasso([0.1, 0.01], True, 0.5), LogisticLasso("auto", True)],
    "multinomial": [Logistic([1, np.inf], standardize=True), LogisticLasso([0.1, 0.02], True, 0.8)],
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", ESTIMATORS)
def test_each_fast_path_equals_refitting(family, kind):
    rng = np.random.default_rng(0)
    data = case(family, kind, rng)
    for estimator in ESTIMATORS[family]:
        fast, plain = estimator.solver(data, Context()), Solver(estimator, data, Context())
        for name, pairs in split_kinds(rng, len(data)).items():
            splits = SplitBatch.of(len(data), pairs[:4])
            for output in ("risk", "survival") if family == "survival" else ("mean",):
                (actual, found), (expected, counted) = (x.predict(splits, output) for x in (fast, plain))
                note = f"{estimator} {name} {output}"
                np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6, err_msg=note)
                np.testing.assert_equal(dict(found.counts), dict(counted.counts), note)
                assert not counted.reasons, note


def slopes_by_definition(data, fit):
    """Of the mean log likelihood, by each model's scores."""
    if "event" not in data.columns:
        return (data.y - fit.predict(data.X)) / len(data)
    risk, event = np.exp(fit.predict(data.X)), data.columns["event"]
    slopes = event + 0 * risk
    for time in np.unique(data.y[event]):
        dying = event & (data.y == time)
        for share in np.arange(dying.sum()) / dying.sum():
            weights = risk * ((data.y >= time) - share * dying)
            slopes -= weights / weights.sum(axis=1, keepdims=True)
    return slopes / len(data)


@pytest.mark.parametrize("ratio", [0, 0.05, 0.7, 1])
@pytest.mark.parametrize("kind", [*KINDS, "very wide"])
@pytest.mark.parametrize("family", ["numbers", "counts", "survival", "classes"])
def test_fits_meet_the_conditions_for_a_minimum(family, kind, ratio):
    rng, alphas = np.random.default_rng(1), np.array([0.3, 0.01])
    data = case(family, kind, rng)
    if kind == "very wide":
        data = data.changed(inputs=np.c_[data.X, rng.standard_normal((len(data), 400))])
    kinds = {"numbers": ElasticNet, "counts": Poisson, "survival": Cox, "classes": LogisticLasso}
    fit = kinds[family](alphas, l1_ratio=ratio, standardize=True).solver(data, Context()).full
    Z = centre(data.X, data.X)[0]
    spread = Z.std(axis=0)
    coef, slopes = fit.coef * spread, slopes_by_definition(data, fit)
    pull = slopes @ Z / np.where(spread, spread, 1) - (1 - ratio) * alphas[:, None] * coef
    limit = ratio * alphas[:, None]
    assert np.abs(slopes.sum(axis=1)).max() < 1e-8
    assert np.where(coef, np.abs(pull - limit * np.sign(coef)), np.abs(pull) - limit).max() < 1e-8


AUTOMATIC = [
    ("numbers", Lasso("auto")),
    ("numbers", GroupLasso("auto", 2, True)),
    ("numbers", ElasticNet("auto")),
    ("numbers", Ridge("auto", standardize=True)),
    ("classes", LogisticLasso("auto")),
    ("classes", LogisticLasso("auto", True, 0)),
    ("counts", Poisson("auto", 1)),
    ("survival", Cox("auto", 1, True)),
    ("survival", Cox("auto")),
]


@pytest.mark.parametrize(("family", "estimator"), AUTOMATIC, ids=str)
def test_an_automatic_path_runs_from_no_inputs_to_nearly_all(family, estimator):
    data = case(family, "plain", np.random.default_rng(2))
    fit, intercept = estimator.solver(data, Context()).full, family != "survival"
    assert fit.df[0] - intercept < 0.2 < fit.df[5] - intercept
    assert fit.df[-1] - intercept > 5.5
    assert len(set(estimator.path(6))) == len(fit.df) == 50
    given = type(estimator)(**estimator.get_params() | {"alpha": fit.records["fitted_alpha"]})
    close(given.solver(data, Context()).full.coef, fit.coef)


def test_an_automatic_path_starts_where_scikit_learn_does():
    X, y = load_diabetes(return_X_y=True)
    largest = linear_model.enet_path(X, y - y.mean(), l1_ratio=0.5, alphas=3)[0][0]
    close(ElasticNet("auto").train(data_of(X, y), Context()).records["fitted_alpha"][0], largest)


def test_no_maximum_likelihood_is_counted_and_fitted_with_a_slight_ridge():
    x = np.arange(12.0)
    for data, kind in ((data_of(x, 20 - x, event=x > 2), Cox), (data_of(x > 5, (x > 5) * x), Poisson)):
        fit, ridge = (each.train(data, Context()) for each in (kind(), kind(1e-4 / 12, standardize=True)))
        assert fit.incidents.counts["separated_fits"] == 1
        close(fit.coef, ridge.coef)


def test_a_response_with_nothing_to_fit_gives_the_null_model():
    x = np.arange(6.0)
    assert Poisson().fit(x, 0 * x).predict(x).max() < 1e-15
    assert (Cox().fit(x, x, 0 * x).predict_survival(x, [3, 9]) == 1).all()


def test_cox_fits_risks_that_are_too_far_apart_for_floating_point():
    x = np.arange(200.0)
    cox = Cox().fit(x, x + 1, np.ones(200))
    risks = cox.predict(x)
    assert np.exp(-np.ptp(risks)) == 0
    shares = np.tril(np.ones((200, 200))).T * np.exp(np.minimum(risks - risks[:, None], 0))
    slope = np.sum(x - shares @ x / shares.sum(axis=1))
    close(slope, 1e-4 * x.var() * cox.coef_, 1e-6)
    close(
        cox.predict_survival([100], [100, 101, 103]), np.exp(-np.exp(cox.coef_ * np.array([1, 0, -2]))), 1e-2
    )


def test_a_fit_refuses_columns_that_it_would_ignore():
    with pytest.raises(ss.InputError, match="Poisson does not take offset"):
        Poisson().fit([0, 1, 2], [1, 2, 4], offset=[0, 0, 1])


def multinomial_by_newton(X, y, C, standardize, new):
    """On standardised inputs and contrasts of the classes, where the Hessian is well conditioned."""
    classes, sd = y.max() + 1, np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    Z, new = (np.column_stack([np.ones(len(x)), (x - X.mean(axis=0)) / sd]) for x in (X, new))
    ridge = np.r_[0, 1 / C / np.where(standardize, 1, sd**2)]
    contrasts, coef = null_space(np.ones((1, classes))), np.zeros((classes - 1, Z.shape[1]))
    for _ in range(100):
        shares = softmax(Z @ coef.T @ contrasts.T, axis=1)
        slope = contrasts.T @ (np.eye(classes)[y] - shares).T @ Z - ridge * coef
        bend = contrasts.T @ (shares[:, :, None] * (np.eye(classes) - shares[:, None])) @ contrasts
        hessian = np.block([[Z.T * w @ Z for w in row] for row in bend.transpose(1, 2, 0)])
        step = np.linalg.solve(hessian + np.diag(np.tile(ridge, classes - 1)), slope.ravel())
        coef += step.reshape(coef.shape) / max(
            1, (move := np.abs(new @ step.reshape(coef.shape).T).max()) / 2
        )
        if move < 1e-8:
            return softmax(new @ coef.T @ contrasts.T, axis=1)
    raise AssertionError("the reference did not converge")


@pytest.mark.parametrize(("path", "standardize"), [([1], False), ([0.01, 1e6], True), ([1e4], False)])
@pytest.mark.parametrize("kind", ["rare", "collinear", "large unit", "mixed units"])
@pytest.mark.parametrize(("n", "p", "classes"), [(300, 15, 4), (400, 50, 3), (900, 30, 5)])
def test_conjugate_gradients_do_not_stop_early(n, p, classes, kind, path, standardize):
    """By shape, the last Hessian or the ridge guides them. These inputs make either a poor guide."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    y = (0.3 * X[:, :classes] + rng.gumbel(size=(n, classes))).argmax(axis=1)
    if kind == "rare":
        X[:, 5] = np.arange(n) >= n - 40
    elif kind == "collinear":
        X[:, 6], X[:, 8] = X[:, 7], X[:, 7] + X[:, 9] + 1e-6 * X[:, 8]
    else:
        X *= 10 ** rng.uniform(-3, 6, p) if kind == "mixed units" else np.where(np.arange(p) == 5, 1e6, 1)
    folds = np.array_split(np.arange(n), 4)
    solver = Logistic(path, standardize=standardize).solver(data_of(X, y, classes=classes), Context())
    found = solver.predict(SplitBatch.holding_out(n, folds), "probability").values[0]
    for test in folds:
        training = np.delete(X, test, 0), np.delete(y, test)
        close(found[test], multinomial_by_newton(*training, path[0], standardize, X[test]))
