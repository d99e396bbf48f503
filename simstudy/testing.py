"""The conformance suite. Every built-in component passes it; call `check` on your own."""

import copy
from typing import Any

import cloudpickle
import numpy as np

from simstudy import dgps, estimators, methods
from simstudy.adapters.data import Readers
from simstudy.adapters.dgps import AdaptedDGP, controls_of
from simstudy.adapters.estimators import as_estimator
from simstudy.adapters.losses import as_loss, matched
from simstudy.adapters.methods import as_method
from simstudy.adapters.survival import unpacked
from simstudy.core.data import Data
from simstudy.core.dgp import DGP
from simstudy.core.estimator import Context, Estimator
from simstudy.core.splits import SplitBatch
from simstudy.core.truth import Truth
from simstudy.engine.work import Status
from simstudy.errors import NotApplicable
from simstudy.losses import SQUARED, ZERO_ONE
from simstudy.streams import Stream
from simstudy.study import Study


def discover() -> dict[str, list[type]]:
    """The built-in components.

    Returns:
        Their classes, under "dgp", "estimator" and "method".
    """
    modules = {"dgp": dgps, "estimator": estimators, "method": methods}
    return {kind: [getattr(module, name) for name in module.__all__] for kind, module in modules.items()}


def check(component: Any, dgp: Any = None, loss: Any = None) -> None:
    """Raise an `AssertionError` that names the first rule that the component breaks.

    Args:
        component: A DGP, an estimator or a method.
        dgp: What an estimator or method is tried on; by default small data that it takes.
        loss: What it is tried under; by default "squared", or for survival "concordance".
    """
    cloudpickle.loads(cloudpickle.dumps(component))
    if hasattr(component, "sample"):
        _check_dgp(component)
    elif not hasattr(component, "fit"):
        _check_method(component, dgp or dgps.Linear(40, 3), loss or "squared")
    else:
        dgp = dgp or _suited(as_estimator(component))
        timed = "event" in unpacked(AdaptedDGP(dgp).trial()).columns
        _check_estimator(component, dgp, loss or ("concordance" if timed else "squared"))


def _suited(estimator: Estimator) -> DGP:
    if "survival" in estimator.responses:
        return dgps.Survival(60, 3, [1.0])
    if "counts" in estimator.responses:
        return dgps.Poisson(40, 3, [0.5])
    return dgps.Logistic(60, 3, [1.0]) if estimator.classifier else dgps.Linear(40, 3)


def _check_dgp(candidate: Any) -> None:
    dgp = AdaptedDGP(candidate)
    first, other, again = (dgp.sample(np.random.default_rng(seed), dgp.n) for seed in (0, 1, 0))
    _require(_same(first, again), "sample must draw all its randomness from rng, and keep no state")
    _require(not _same(first, other), "sample must give other data for another rng")
    plain = first.response.read_as in ("numeric", "classes") and first.response.classes <= 2
    if plain and np.isfinite(first.X).all():
        _check_truths(dgp, first)
    if controls_of(dgp, first):
        _check_controls(dgp)


def _check_estimator(candidate: Any, dgp: Any, loss: Any = "squared") -> None:
    estimator, rng = as_estimator(candidate), np.random.default_rng(0)
    data = AdaptedDGP(dgp, Readers.of([estimator], [as_loss(loss)])).sample(rng, dgp.n)
    output, rows = matched(as_loss(loss), estimator, data.response)[1], np.arange(len(data))
    folds = [(np.setdiff1d(rows, test), test) for test in np.array_split(rng.permutation(rows), 7)]
    schemes: dict[str, list[tuple[Any, Any]]] = {
        "K-fold": folds,
        "leave-one-out": [(np.delete(rows, row), [row]) for row in rows[:8]],
        "bootstrap": [(np.sort(rng.choice(rows, len(rows))), rows) for _ in range(3)],
    }
    for name, pairs in schemes.items():
        splits, solver = SplitBatch.of(len(rows), pairs), estimator.solver(data, Context())
        refits = [
            solver.fit(solver.training_set(splits, split)).output(data.take(np.asarray(test)), output)
            for split, (_, test) in enumerate(pairs)
        ]
        rule = f"predictions under {name} must equal those of a fresh fit: does fit use unseeded randomness?"
        _require(
            np.allclose(solver.predict(splits, output).values, np.hstack(refits), 1e-6, 1e-6, equal_nan=True),
            rule,
        )
    fit = estimator.solver(data, Context()).full
    alone, together = fit.output(data.take(rows[:1]), output), fit.output(data, output)
    _require(
        np.allclose(alone, together[:, :1], equal_nan=True),
        "a row's prediction must not depend on other rows",
    )
    _results(dgp, {"candidate": candidate}, methods.KFold(3), loss)


def _check_method(method: Any, dgp: Any, loss: Any = "squared") -> None:
    models = {"path": estimators.FirstColumns([1, 2]), "alone": estimators.OLS([0, 1]), "looped": _Looped()}
    if isinstance(method, methods.OutOfBag):
        models = {"path": estimators.Forest(9, [1, 2]), "alone": estimators.Forest(9, 2), "looped": _Looped()}
    results = _results(dgp, models, method, loss)
    if as_method(method).chooses:
        again = _results(dgp, models, copy.deepcopy(method), loss)
        _require(results["chosen"].equals(again["chosen"]), "all randomness must come from rng")
        return
    again = _results(dgp, {"alone": models["alone"]}, copy.deepcopy(method), loss)
    alone = results["estimate"].sel(model="alone").values
    _require(np.array_equal(alone, again["estimate"].sel(model="alone")), "all randomness must come from rng")
    on_path = results["estimate"].isel(model=1)
    _require(np.allclose(alone, on_path), "a model's estimate must not depend on the rest of its path")
    looped = results.sel(model="looped")
    if (looped["status"] == Status.OK).all():
        _require(np.allclose(alone, looped["estimate"]), "the estimate must be the same by the plain loop")
    _require(not (results["se"] < 0).any(), "se must not be negative")
    _require(not (results["lower"] > results["upper"]).any(), "lower must not exceed upper")


def _check_truths(dgp: DGP, data: Data) -> None:
    """Whatever the DGP gives exactly must agree with the plain losses of a large test sample."""
    ridge = estimators.Ridge(1.0)
    fit = ridge.solver(data, Context()).full
    truth = Truth(dgp, data, Stream, 0, 40_000)
    sample = truth.test[0]
    for loss in (SQUARED, ZERO_ONE) if data.response.classes == 2 else (SQUARED,):
        output = data.response.output_for(loss, ridge)
        (value, mcse) = truth.error(fit, loss, output)
        (plain, plain_mcse) = truth.measure(loss(sample.y, fit.output(sample, output)), loss)
        rule = f"the true {loss.name} error is {value[0]:.4g}, but a test sample gives {plain[0]:.4g}"
        _require(abs(value - plain)[0] <= 5 * (mcse + plain_mcse)[0] + 1e-9, rule)


def _check_controls(dgp: DGP, samples: int = 4000) -> None:
    rng = np.random.default_rng(0)
    drawn = [controls_of(dgp, dgp.sample(rng, dgp.n)) for _ in range(samples)]
    for name in drawn[0]:
        values = np.array([each.get(name, np.nan) for each in drawn], dtype=float)
        _require(np.isfinite(values).all(), f"the control {name!r} must be a finite number in every sample")
        # One that never varies may mark a rare event, and adjusts nothing.
        _require(
            abs(values.sum()) <= 5 * np.linalg.norm(values) or not np.ptp(values),
            f"the control {name!r} must have the mean 0, but averages {values.mean():.3g}",
        )


def _results(dgp: Any, models: dict[str, Any], method: Any, loss: Any) -> Any:
    study = Study(dgp, models, {"method": method}, loss=loss, truths=(), replicates=2)
    results = study.run(n_jobs=1, progress=False)
    reasons = "; ".join(filter(None, results["text"].values)) if "text" in results else ""
    _require(not (results["status"] == Status.FAILED).any(), f"it must run in a study: {reasons}")
    if not (results["status"] == Status.OK).any():
        raise NotApplicable(f"nothing to check on these data; pass another dgp or loss ({reasons})")
    return results


class _Looped:
    """Least squares on two inputs, without a fast path."""

    def fit(self, X: Any, y: Any) -> None:
        self.model = estimators.OLS([0, 1]).fit(X, y)
        self.df = self.model.df

    def predict(self, X: Any) -> Any:
        return self.model.predict(X)


def _same(first: Data, second: Data) -> bool:
    return np.array_equal(first.X, second.X, equal_nan=True) and np.array_equal(first.y, second.y)


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)
