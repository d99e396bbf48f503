"""An estimator that chooses its own complexity, anew in every training set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.adapters.estimators import as_estimator
from simstudy.adapters.losses import as_loss, matched, plain_loss
from simstudy.adapters.methods import as_method
from simstudy.adapters.standalone import Standalone
from simstudy.choice import Rule, badness, choose
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Estimator
from simstudy.core.fit import Fit, LinearFit
from simstudy.core.problem import Problem, Reporting
from simstudy.core.result import Incidents, Result
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.penalties import FITTED_ALPHA
from simstudy.estimators.rules import linear_rule
from simstudy.losses import Output
from simstudy.settings import with_settings


@dataclass
class Tuned(Standalone):
    """An estimator that scores its candidates on each training set alone, and keeps the best.

    Inner splits keep together the copies of a row and the rows of a group.

    Args:
        estimator: The candidates: a path, or a list or dict of estimators from simplest to most flexible.
        by: The method that estimates each candidate's error, such as `KFold(5)`.
        rule: "min" takes the best candidate, and "one_se" the simplest within one standard error of the
            best. Ties go to the simplest.
        refit: Whether to fit the choice to the whole training set. False needs `by=HoldOut()`, and keeps the
            fit to the inner training rows.
        loss: The loss or metric to tune for, or its name. None is the study's, which must then have one
            only. Outside a study it is zero-one loss for a classifier or more than two classes, concordance
            for survival, and squared error otherwise.
        grid: Settings of `estimator`, each with a list of values to try, simplest first, such as
            `{"max_depth": [1, 2, 4]}`. Every combination is a candidate.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((50, 2))
        >>> path = ss.estimators.Ridge(alpha=[1e-6, 10, 1000])
        >>> tuned = ss.estimators.Tuned(path, by=ss.methods.KFold(5), rule="one_se")
        >>> tuned.fit(X, X @ [2, 1]).coef_.round(2)
        array([2., 1.])
    """

    estimator: Any
    by: Any
    rule: Rule = "min"
    refit: bool = True
    loss: Any = None
    grid: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        self._by = as_method(self.by, "by")
        checks.choice("rule", self.rule, ("min", "one_se"))
        if self._by.chooses:
            raise SettingError("by", self.by, "must estimate each candidate's error, not choose by itself")
        if not checks.flag("refit", self.refit) and not self._by.holds_out_once:
            raise SettingError("refit", self.refit, "needs by=HoldOut, which makes a single fit to keep")
        self._loss = None if self.loss is None else as_loss(self.loss)
        self._candidates = [as_estimator(each) for each in self._expanded()]
        self.uses_loss = self.loss is None
        self.responses = frozenset.intersection(*map(_responses, self._candidates))
        self.offers = frozenset.intersection(*map(_offers, self._candidates))
        self.columns_used = frozenset({"groups", "time"}).union(
            *(each.columns_used for each in self._candidates)
        )

    def check(self, data: Data) -> None:
        for candidate in self._candidates:
            candidate.check(data)

    def noise_variance(self, data: Data) -> float:
        return self._candidates[-1].noise_variance(data)

    def train(self, data: Data, context: Context) -> Fit:
        loss = self._loss or context.loss or plain_loss(data.response, self.classifier)
        inner = data if data.groups is None else data.changed(unit_ids=data.groups)
        problems, places, estimates, errors = [], [], [], []
        for index, candidate in enumerate(self._candidates):
            scoring = matched(loss, candidate, data.response)
            problems.append(Problem(candidate.solver(inner, context.inner(loss)), *scoring, Reporting()))
            values = Result(self._by.run(problems[-1], _splitting(context)), problems[-1].incidents).blanked()
            order = _simplest_first(candidate, data)
            places += [(index, int(model)) for model in order]
            estimates.append(
                np.atleast_1d(values["on_loss_scale" if "on_loss_scale" in values else "estimate"])[order]
            )
            errors.append(np.broadcast_to(values.get("se", np.nan), len(order))[order])
        choice = self._choose(badness(np.concatenate(estimates), loss.better), np.concatenate(errors))
        problem, model = problems[places[choice][0]], places[choice][1]
        path = problem.fit if self.refit else problem.fit_to(self._by.split(inner, _splitting(context)))
        fit = _one_model(path, model)
        if not self.refit and not data.response.classes and isinstance(fit, LinearFit):
            fit.variance = path.variance[model : model + 1]
        complexity = (_path(problem.estimator, data) or [np.nan])[model]
        fit.records = {"tuned": np.array([choice]), "tuned_complexity": np.array([float(complexity)])}
        fit.records |= {name: path.records[name][[model]] for name in path.records.keys() & {FITTED_ALPHA}}
        return fit

    def _choose(self, badness: Array, se: Array) -> int:
        """Among candidates listed from simplest to most flexible."""
        if np.isnan(badness).all():
            raise NotApplicable("the tuning method gives no estimate for any candidate")
        if self.rule == "one_se" and np.isnan(se[np.nanargmin(badness)]):
            raise NotApplicable("the one-SE rule needs a tuning method that gives standard errors")
        return int(choose(badness, se, np.arange(len(se)), np.zeros(len(se)), self.rule))

    def _expanded(self) -> list[Any]:
        given = self.estimator
        listed = list(given.values()) if isinstance(given, Mapping) else given
        candidates = (
            checks.each("estimator", listed, lambda _, each: each)
            if isinstance(listed, list | tuple)
            else [given]
        )
        if not isinstance(self.grid, Mapping | None):
            raise SettingError("grid", self.grid, "must map each setting to a list of values")
        axes = {
            name: checks.each(f"grid.{name}", axis, lambda _, value: value)
            for name, axis in (self.grid or {}).items()
        }
        points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        return [with_settings(candidate, point) for candidate in candidates for point in points]


def _responses(estimator: Estimator) -> frozenset[str]:
    return estimator.responses | ({"two classes"} if estimator.responses & {"classes", "numeric"} else set())


def _offers(estimator: Estimator) -> frozenset[str]:
    return estimator.offers | (
        {"mean"} if "probability" in estimator.offers or not estimator.classifier else set()
    )


def _splitting(context: Context) -> np.random.Generator:
    """Every candidate sees the same inner splits."""
    return np.random.default_rng(context.seed)


def _path(estimator: Estimator, data: Data) -> Sequence[Any] | None:
    """The complexity of each of its models."""
    values = estimator.path(1) and estimator.path(data.X.shape[1])
    return values and [estimator.complexity(str(estimator.path_setting), each) for each in values]


def _simplest_first(estimator: Estimator, data: Data) -> Array:
    order = np.argsort(_path(estimator, data) or [0], kind="stable")
    return order[::-1] if estimator.flexibility.get(str(estimator.path_setting)) == "falls" else order


def _one_model(path: Fit, model: int) -> Fit:
    """Without `df`, which would leave the tuning out."""
    one = slice(model, model + 1)
    fit: Fit = _Member(path, one)
    if kind := linear_rule(path):
        assert isinstance(path, LinearFit)
        fit = kind(path.center, path.level[one], path.coef[one])
    fit.support = None if path.support is None else path.support[one]
    fit.incidents = Incidents(counts={name: counts[one] for name, counts in path.incidents.counts.items()})
    return fit


class _Member(Fit):
    gaussian = False

    def __init__(self, path: Fit, one: slice) -> None:
        self.path, self.one = path, one

    def predict(self, X: Array) -> Array:
        return self.path.predict(X)[self.one]

    def output(self, data: Data, output: Output) -> Array:
        return self.path.output(data, output)[self.one]
