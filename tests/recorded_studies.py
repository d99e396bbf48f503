"""A small study for every built-in, and the record of what each gave.

    python tests/recorded_studies.py

records new studies, and those with a component whose `revision` has risen. It changes no other record.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit

import simstudy as ss
from simstudy import dgps
from simstudy import estimators as e
from simstudy import methods as m
from simstudy.losses.named import BUILT_IN
from simstudy.settings import Component, settings_of

RECORD = Path(__file__).with_name("recorded_studies.json")
NUMBERS, CLASSES = dgps.Linear(36, 4, active=2, rho=0.3), dgps.Logistic(50, 3, [1.0, -0.5])
THREE, CURVE = dgps.GaussianClasses(45, 3, classes=3), dgps.Nonlinear(36)
GROUPS, SERIES = dgps.Clustered(48, 3, clusters=8), dgps.Autocorrelated(40, 2)
TONES = dgps.Harmonic(32, [1.0, 2.0], [2.0, 1.0])
COUNTS, TIMES = dgps.Poisson(40, 3, [0.5], 1), dgps.Survival(50, 3, [1.0], shape=2)
SURVIVAL_LOSSES = ["concordance", "integrated_brier"]
NUMERIC_LOSSES = ["squared", "absolute", "log", "r2"]
CLASS_LOSSES = ["squared", "zero_one", "log", "brier", "auc"]


def processes(folder):
    rows = np.random.default_rng(0).random((50, 3)).round(4)
    np.savetxt(folder / "rows.csv", rows, "%.4f", ",", header="a,b,y", comments="")
    numeric = {
        "Linear": NUMBERS,
        "Linear, fixed": dgps.Linear(30, 3, fixed_x=True),
        **{
            f"Linear, {x}": dgps.Linear(30, 3, noise=x)
            for x in ("heavy_tailed", "heteroskedastic", "contaminated")
        },
        "Nonlinear": CURVE,
        **{
            f"Nonlinear, {x}": dgps.Nonlinear(30, x)
            for x in ("polynomial", "doppler", "friedman1", "friedman2")
        },
        "Autocorrelated": SERIES,
        "Autocorrelated, horizon": dgps.Autocorrelated(30, 2, horizon=3),
        "Autoregressive": dgps.Autoregressive(30, [0.5, -0.3], lags=3),
        "Clustered": GROUPS,
        "Drift": dgps.Drift(30, 2),
        "Drift, abrupt": dgps.Drift(30, 2, kind="abrupt", horizon=4),
        "HiddenOrder": dgps.HiddenOrder(30, 2),
        "Population": dgps.Population(folder / "rows.csv", "y", 20, replace=True),
        "Population, rows left": dgps.Population(folder / "rows.csv", "y", 20),
    }
    classes = {
        "Logistic": CLASSES,
        "Logistic, binary": dgps.Logistic(60, 3, [1.0, 0.5], prevalence=0.3, binary=1),
        "GaussianClasses": dgps.GaussianClasses(40, 2, priors=[0.4, 0.6], balanced=True),
        "GaussianClasses, three": THREE,
        "Hypercube": dgps.Hypercube(40, 3),
        "Hypercube, sum": dgps.Hypercube(60, 10, "sum"),
    }
    common = {"methods": [m.KFold(3)], "truths": ["Err_T", "Err_in", "bias_variance"]}
    for name, dgp in numeric.items():
        yield name, {"dgp": dgp, "estimators": [e.OLS(), e.KNN(3)], "loss": NUMERIC_LOSSES, **common}
    for name, dgp in classes.items():
        models = [e.LDA()] if dgp is THREE else [e.LDA(), e.OLS(), e.KNN(3)]
        yield name, {"dgp": dgp, "estimators": models, "loss": CLASS_LOSSES, **common}
    yield "Poisson", {"dgp": COUNTS, "estimators": [e.Poisson(), e.OLS()], "loss": NUMERIC_LOSSES, **common}
    yield "Survival", {"dgp": TIMES, "estimators": [e.Cox()], "loss": SURVIVAL_LOSSES, **common}
    yield (
        "Harmonic",
        {"dgp": TONES, "estimators": [e.Harmonics([1.0, 2.0])], "loss": NUMERIC_LOSSES, **common},
    )


def models():
    ridge = e.Ridge([0.1, 10])
    by_process = [
        (NUMBERS, [e.OLS(), e.OLS([0, 2], intercept=False), ridge, e.Lasso([0.05, 0.5]), e.FirstColumns()]),
        (NUMBERS, [e.GroupLasso([0.05, 0.5], 2), e.AR([1, 2]), e.BestSubset(), e.ForwardStepwise()]),
        (NUMBERS, [e.KNN([1, 5]), e.NadarayaWatson([0.5, 2]), e.Screened(ridge, 2), e.Subsets()]),
        (NUMBERS, [e.Tuned(ridge, m.KFold(3)), e.Tuned(e.KNN([1, 3, 9]), m.LOO(), "one_se")]),
        (GROUPS, [e.Tuned(ridge, m.KFold(3)), e.Tuned([e.OLS([]), e.OLS()], m.HoldOut(0.3), refit=False)]),
        (CURVE, [e.Polynomial([1, 3]), e.SmoothingSpline([0.001, 0.1]), e.KNN(3)]),
        (
            TONES,
            [e.Harmonics([1.0, 2.0, 3.0]), e.Harmonics([1.0, 2.0, 3.0], best=True), e.Harmonics(size=[1, 2])],
        ),
        (
            CLASSES,
            [e.Logistic(), e.Logistic([0.1, 10]), e.LogisticLasso([0.01, 0.1]), e.LogisticLasso(0.05, True)],
        ),
        (CLASSES, [e.LDA(), e.LDA([0.3, 0.7]), e.Majority(), e.KNN([1, 5]), e.NadarayaWatson(1), e.OLS()]),
        (CLASSES, [e.Screened(e.LDA(), 2, signed=True), e.Tuned(e.Logistic([0.1, 10]), m.KFold(3))]),
        (THREE, [e.LDA(), e.Majority(), e.KNN([1, 5]), e.NadarayaWatson(1), e.Screened(e.LDA(), 2)]),
        (
            NUMBERS,
            [e.ElasticNet([0.05, 0.5]), e.Tree([1, 3]), e.Forest(5), e.Tuned(e.Lasso("auto"), m.LOO())],
        ),
        (CLASSES, [e.Tree(2), e.Forest(5), e.Logistic(firth=True)]),
        (THREE, [e.Logistic([1, np.inf]), e.LogisticLasso(0.05, l1_ratio=0.5), e.Forest(5)]),
        (COUNTS, [e.Poisson([0, 0.1], 0.5)]),
        (TIMES, [e.Cox([0, 0.1], 0.5), e.Screened(e.Cox(), 2)]),
    ]
    methods = [
        m.KFold(4),
        m.LOO(),
        m.Bootstrap(resamples=6),
        m.Cp(),
        m.AIC(),
        m.MDL(),
        m.CovariancePenalty(4),
    ]
    for dgp, estimators in by_process:
        loss = {
            id(CLASSES): CLASS_LOSSES,
            id(THREE): ["zero_one", "log", "brier"],
            id(TIMES): SURVIVAL_LOSSES,
        }.get(id(dgp), ["squared", "log"])
        for index, estimator in enumerate(estimators):
            name = f"{type(estimator).__name__} {index} on {type(dgp).__name__}"
            # One study for each loss, since Tuned chooses by the study's loss.
            for each in loss if isinstance(estimator, e.Tuned) else [loss]:
                study = {"dgp": dgp, "estimators": [estimator], "methods": methods, "loss": each}
                yield name + (f", {each}" if isinstance(each, str) else ""), study | {"keep": ["support"]}


def procedures():
    anywhere = [
        *(m.Apparent(), m.Cp(), m.Cp("true", "mallows"), m.SURE(), m.RandomXCp(), m.GCV()),
        *(m.AIC(), m.AICc(), m.BIC(), m.MDL(), m.CovariancePenalty(5), m.CovariancePenalty(5, "true")),
        *(m.KFold(5), m.KFold(4, 2, stratify=True), m.KFold(4, corrected=True), m.LOO()),
        *(m.KFold(4, 2, aggregate="per_split"), m.KFold(4, aggregate="pooled")),
        *(m.HoldOut(0.3), m.HoldOut(0.3, stratify=True), m.Splits(ShuffleSplit(3, test_size=0.3))),
        *(m.Bootstrap(kind, 8) for kind in ("naive", "optimism", "loo", ".632", ".632+")),
        *(m.NestedCV(4, 2), m.CorrectedT(4, 0.3), m.ConservativeZ(3, 0.2, halvings=2)),
        *(m.FiveByTwo(), m.FiveByTwo("f"), m.MonteCarloCV(5)),
        *(m.BiasCorrectedCV(4, kind) for kind in ("bootstrap", "folds", "nested")),
    ]
    grouped = [
        m.KFold(4, unit="group"),
        m.LOO("group"),
        m.HoldOut(0.3, unit="group"),
        m.Splits(GroupKFold(4)),
    ]
    grouped += [m.Bootstrap("loo", 8, "group"), m.NestedCV(3, 2, "group"), m.CorrectedT(4, 0.3, "group")]
    ordered = [m.BlockedKFold(4, 1), m.RollingOrigin(horizon=4), m.RollingOrigin(20, 2, 5, 15, 1)]
    ordered += [m.Splits(TimeSeriesSplit(3)), m.RollingChoice(horizon=4)]
    linear = {"estimators": [e.OLS(), e.FirstColumns([1, 2])], "loss": NUMERIC_LOSSES}
    logistic = {"estimators": [e.LDA(), e.Logistic([0.1, 10])], "loss": CLASS_LOSSES}
    for dgp, methods, models, second in (
        (NUMBERS, anywhere, linear, "1[size=1]"),
        (CLASSES, anywhere, logistic, "1[C=0.1]"),
        (GROUPS, grouped, linear, "1[size=1]"),
        (SERIES, ordered, linear, "1[size=1]"),
        (THREE, [m.OutOfBag()], {"estimators": [e.Forest(9), e.Forest(9, 3)], "loss": "brier"}, "1"),
    ):
        for index, method in enumerate(methods):
            study = {"dgp": dgp, "methods": [method], "comparisons": {"gain": ["0", second]}, **models}
            name = f"{type(method).__name__} {index} on {type(dgp).__name__}"
            yield name, study | {"truths": ["Err_T"], "keep": ["fold_error", "losses", "prediction"]}


def scores():
    for name, loss in BUILT_IN.items():
        study = {"dgp": CLASSES, "estimators": [e.Logistic(1)], "methods": [m.KFold(2), m.Apparent()]}
        timed = {"dgp": TIMES, "estimators": [e.Cox()]} if name in SURVIVAL_LOSSES else {}
        yield name, study | timed | {"loss": loss}


def studies(folder):
    kinds = {"dgp": processes(folder), "estimator": models(), "method": procedures(), "loss": scores()}
    listed = [(f"{kind} {name}", study) for kind, found in kinds.items() for name, study in found]
    assert len(dict(listed)) == len(listed)
    return dict(listed)


def components(value):
    """The built-ins in a study, nested ones too."""
    if isinstance(value, str) and value in BUILT_IN:
        yield BUILT_IN[value]
    elif isinstance(value, Component):
        yield value
        yield from components(settings_of(value))
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from components(each)


def revisions(study):
    bases = {base for component in components(study) for base in type(component).__mro__}
    return dict(sorted((base.__name__, base.revision) for base in bases if vars(base).get("revision", 1) > 1))


def numbers(study):
    """For each variable: how many values are finite, and their sum under weights that all differ."""
    named = {kind: {str(i): each for i, each in enumerate(study[kind])} for kind in ("estimators", "methods")}
    results = ss.Study(**study | named, replicates=2, level=0.9, test_size=200).run(n_jobs=1, progress=False)
    found = {}
    for name, variable in results.data_vars.items():
        if not name.endswith(("message", "warning", "warning_count", "text")):
            values = variable.transpose(*sorted(variable.dims)).values.ravel().astype(float)
            finite = np.flatnonzero(np.isfinite(values))
            found[name] = [len(finite), float(f"{np.arcsinh(values[finite]) @ (2 + np.sin(finite)):.11g}")]
    return found


def changed(recorded, found):
    """The recorded variables that now differ by more than rounding."""
    return [name for name in recorded if not np.allclose(found.get(name, np.nan), recorded[name], 1e-8, 1e-7)]


if __name__ == "__main__":
    record = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        for name, study in studies(Path(folder)).items():
            if name not in record or record[name]["revisions"] != revisions(study):
                old, record[name] = (
                    record.get(name),
                    {"revisions": revisions(study), "numbers": numbers(study)},
                )
                print(name, "is new" if old is None else changed(old["numbers"], record[name]["numbers"]))
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in record.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
