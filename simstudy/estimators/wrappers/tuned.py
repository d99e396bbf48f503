"""An estimator that chooses its own complexity, anew in every training set."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from simstudy import checks
from simstudy.adapters.estimators import as_estimator
from simstudy.adapters.methods import Checked, without_gaps
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Estimator
from simstudy.core.fit import Fit, LinearFit, LogitFit, Tally
from simstudy.core.method import check_method
from simstudy.core.problem import Problem, Request
from simstudy.core.solver import Context, Solver
from simstudy.errors import NotApplicable, SettingError
from simstudy.losses import ZERO_ONE, Loss, Output, as_loss
from simstudy.settings import with_settings


@dataclass
class Tuned(Estimator):
    """Scores the candidates by the method `by`, on the training set alone, and keeps the best.

    `estimator` is a path, or a list or dict of estimators from simplest to most flexible; `grid` maps its
    settings to values to try, also simplest first. `rule="one_se"` takes the simplest candidate within one
    standard error of the best; ties go to the simplest too. `loss` defaults to the study's. With
    `refit=False` and `by=HoldOut`, the fit to the inner training rows is kept. Inner splits keep together
    the copies of a row and the rows of a group. Cost: that of `by`, in every fit.
    """

    estimator: Any
    by: Any
    rule: str = "min"
    refit: bool = True
    loss: Any = None
    grid: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        check_method(self.by, "by")
        checks.choice("rule", self.rule, ("min", "one_se"))
        if not checks.flag("refit", self.refit) and not hasattr(self.by, "split"):
            raise SettingError("refit", self.refit, "needs by=HoldOut, which makes a single fit to keep")
        self._loss = None if self.loss is None else as_loss(self.loss)
        self._candidates = [as_estimator(each) for each in self._expanded()]
        self.uses_loss = self.loss is None
        self.classifier = any(each.classifier for each in self._candidates)
        for ability in ("probabilistic", "multiclass", "complex_response"):
            setattr(self, ability, all(getattr(each, ability) for each in self._candidates))

    def output_for(self, loss: Loss, data: Data) -> Output:
        outputs = {each.output_for(loss, data) for each in self._candidates}
        if len(outputs) > 1:
            raise NotApplicable("under log loss the candidates must all give probabilities, or all densities")
        return outputs.pop()

    def noise_variance(self, data: Data) -> float:
        return self._candidates[-1].noise_variance(data)

    def train(self, data: Data, context: Context) -> Fit:
        # Outside a study nothing names a loss, and a classifier is then tuned for its labels.
        loss = self._loss or (ZERO_ONE if context.stream is None and self.classifier else context.loss)
        inner = data if data.groups is None else data.replace(origin=data.groups)
        solvers, places, estimates, errors = [], [], [], []
        for index, candidate in enumerate(self._candidates):
            output = candidate.output_for(loss, data)
            solvers.append(candidate.solver(candidate.view(inner, output), context.inner(loss)))
            order = _simplest_first(candidate, data.X.shape[1])
            problem = Problem(solvers[-1], loss, output, Request())
            values = without_gaps(*problem.run(Checked(self.by), _splitting(context)))
            places += [(index, int(model)) for model in order]
            estimates.append(values["estimate"][order])
            errors.append(values.get("se", np.full(len(order), np.nan))[order])
        choice = choose(loss.badness(np.concatenate(estimates)), np.concatenate(errors), self.rule)
        index, model = places[choice]
        path = self._final_fit(solvers[index], context)
        fit = _one_model(path, model)
        if not self.refit and not path.data.classes and isinstance(fit, LinearFit):
            fit.variance = path.variance[model : model + 1]
        fit.records = {
            "tuned": np.array([choice]),
            "tuned_complexity": np.array([_complexity(solvers[index], model)]),
        }
        return fit

    def _final_fit(self, solver: Solver, context: Context) -> Fit:
        if self.refit:
            return solver.full
        return solver.fit(solver.training_set(self.by.split(solver.data, _splitting(context)), 0))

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


def choose(badness: Array, se: Array, rule: str) -> int:
    """Among candidates listed from simplest to most flexible."""
    if np.isnan(badness).all():
        raise NotApplicable("the tuning method gives no estimate for any candidate")
    best = int(np.nanargmin(badness))
    if rule == "one_se" and np.isnan(se[best]):
        raise NotApplicable("the one-SE rule needs a tuning method that gives standard errors")
    # Rounding must not break a tie between counts of errors.
    slack = se[best] if rule == "one_se" else 0.0
    return int(np.argmax(badness <= badness[best] + slack + 1e-12 * abs(badness[best])))


def _splitting(context: Context) -> np.random.Generator:
    """Every candidate sees the same inner splits."""
    return np.random.default_rng(context.seed)


def _simplest_first(estimator: Estimator, p: int) -> Array:
    order = np.argsort(estimator.path(p) or [0])
    return order if estimator.flexibility_rises else order[::-1]


def _complexity(solver: Solver, model: int) -> float:
    path = solver.estimator.path(solver.data.X.shape[1])
    return np.nan if path is None else float(path[model])


def _one_model(path: Fit, model: int) -> Fit:
    """Without `df`, which would leave the tuning out."""
    one = slice(model, model + 1)
    fit: Fit = _Member(path, one)
    if isinstance(path, LinearFit) and type(path).predict in (LinearFit.predict, LogitFit.predict):
        kind = LogitFit if isinstance(path, LogitFit) else LinearFit
        fit = kind(path.center, path.level[one], path.coef[one])
    fit.support = None if path.support is None else path.support[one]
    fit.notes = [Tally(note.name, note.counts[one]) for note in path.notes if isinstance(note, Tally)]
    return fit


class _Member(Fit):
    gaussian = False

    def __init__(self, path: Fit, one: slice) -> None:
        self.path, self.one = path, one

    def predict(self, X: Array) -> Array:
        return self.path.predict(X)[self.one]

    def output(self, data: Data, output: Output) -> Array:
        return self.path.output(data, output)[self.one]
