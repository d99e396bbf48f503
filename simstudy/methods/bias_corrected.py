"""The error of the model that cross-validation picks, corrected for the picking."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from simstudy import checks
from simstudy.core.data import Array
from simstudy.core.method import Unit
from simstudy.core.problem import Problem, Values
from simstudy.core.splits import chunk_size
from simstudy.errors import NotApplicable
from simstudy.losses import ZeroOne
from simstudy.methods.kfold import Folding
from simstudy.methods.shared.intervals import MeanInterval
from simstudy.methods.shared.picking import FoldScores
from simstudy.methods.shared.units import Units, pairs_of_folds, times_drawn

Correction = Literal["bootstrap", "folds", "nested"]

_RESAMPLES = 1000
#: More units than this are resampled in so many random blocks, whose means vary as theirs do.
_MOST_UNITS = 2000


@dataclass
class BiasCorrectedCV(Folding):
    """Picks the model with the best `KFold` estimate, and corrects that estimate for having been the best.

    It chooses among all the models of a study, and `selection` gives its pick, estimate and interval.
    Cost: k fits, which it shares with a `KFold` on the same folds; k (k + 1) / 2 for "nested".

    Args:
        k: The number of folds.
        kind: The correction.
            "bootstrap" resamples the held-out losses 1,000 times, picks on the rows drawn and scores on the
            rest. Its interval is by percentiles (Tsamardinos and others 2018).
            "folds" adds the mean, over folds, of the pick's error less the fold's best, and has no interval
            (Tibshirani and Tibshirani 2009).
            "nested" scores each fold by the model that cross-validation on the other folds picks (Varma and
            Simon 2006). Its interval spans the bootstrap's and the plain one of those scores.
        stratify: Whether to spread the values of the response evenly over the folds.
        unit: "row", or "group" to keep the rows of a group together in folds and resamples.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((60, 3))
        >>> path = {"first": ss.estimators.FirstColumns([0, 1])}
        >>> ss.selection(ss.assess(X, X[:, 0] + X[:, 2], path, {"picked": BiasCorrectedCV()})).choice.item()
        'first[size=1]'
    """

    k: int = 10
    kind: Correction = "bootstrap"
    stratify: bool = False
    unit: Unit = "row"

    estimand = "Err_T"

    def __post_init__(self) -> None:
        super().__post_init__()
        if checks.choice("kind", self.kind, get_args(Correction)) == "nested":
            checks.whole("k", self.k, 3)

    def select(self, problem: Problem, rng: np.random.Generator) -> Values:
        table, units = FoldScores(problem, self.folds(problem, rng)), Units.of(problem.data, self.unit)
        if self.kind == "bootstrap":
            return table.pick | _possible(problem, _by_bootstrap(table, units, rng))
        if self.kind == "nested":
            outer = table.under(_inner_picks(table), MeanInterval(units.codes))
            # The outer losses vary together, through their picks, so their plain interval is too short.
            both = _spanning(_by_bootstrap(table, units, rng), outer) | {"estimate": outer["estimate"]}
            return table.pick | _possible(problem, both)
        best = table.by_fold[problem.best(table.by_fold), np.arange(self.k)]
        excess = table.by_fold[table.choice] - best
        return table.pick | {"estimate": table.means[table.choice] + excess[~np.isnan(excess)].mean()}


def _by_bootstrap(table: FoldScores, units: Units, rng: np.random.Generator) -> Values:
    problem, (totals, sizes) = table.problem, _resampled_units(table, units, rng)
    count, at_once, scores = sizes.shape[1], chunk_size(len(sizes) + sizes.shape[1]), []
    for done in range(0, _RESAMPLES, at_once):
        counts = times_drawn(rng.integers(count, size=(min(at_once, _RESAMPLES - done), count))).astype(float)
        with np.errstate(invalid="ignore"):
            picks, left = problem.best(totals @ counts.T / (sizes @ counts.T)), counts == 0
            scores.append((totals[picks] * left).sum(axis=1) / (sizes[picks] * left).sum(axis=1))
    found = np.concatenate(scores)
    if not len(found := found[~np.isnan(found)]):
        raise NotApplicable(f"{problem.loss.name} is defined in too few folds to resample them")
    lower, upper = np.quantile(found, [0.5 - problem.level / 2, 0.5 + problem.level / 2])
    values = {"estimate": found.mean(), "se": found.std(), "lower": lower, "upper": upper}
    # With few errors, or few groups, percentiles say too little.
    spread, rows = MeanInterval(units.codes), table.folds.test
    if isinstance(problem.loss, ZeroOne):
        values = _spanning(values, spread.around(problem, rows, found.mean(), np.zeros(())))
    if units.codes is not None:
        values = _spanning(values, spread.around(problem, rows, found.mean(), found.std(), count - 1))
    return values


def _possible(problem: Problem, values: Values) -> Values:
    if problem.loss.nonnegative and problem.output != "density":
        return values | {"lower": np.maximum(values["lower"], 0)}
    return values


def _spanning(values: Values, other: Values) -> Values:
    return values | {
        "lower": np.fmin(values["lower"], other["lower"]),
        "upper": np.fmax(values["upper"], other["upper"]),
    }


def _resampled_units(table: FoldScores, units: Units, rng: np.random.Generator) -> tuple[Array, Array]:
    """Models by units: the total loss, and how many rows it has. A metric's units are the folds."""
    if table.losses is None:
        defined = np.isfinite(table.by_fold)
        return np.where(defined, table.by_fold, 0), defined.astype(float)
    codes = table.folds.test if units.codes is None else units.codes[table.folds.test]
    if units.count > _MOST_UNITS:
        codes = rng.permutation(units.count)[codes] % _MOST_UNITS
    totals = np.array([np.bincount(codes, each) for each in table.losses])
    usable = np.isfinite(table.means)[:, None]
    return np.where(usable, totals, 0), np.bincount(codes) * usable.astype(float)


def _inner_picks(table: FoldScores) -> Array:
    """For each fold, the model that is best by cross-validation on the other folds."""
    problem, k = table.problem, len(table.folds)
    if problem.models == 1:
        return np.zeros(k, dtype=int)
    pairs, members, edges = pairs_of_folds(table.folds, k)
    pairs.in_units = table.folds.in_units
    # The fit without folds a and b serves twice: its score on b is an inner one for a, and the reverse.
    first = np.repeat(np.arange(len(members)) % 2 == 0, np.diff(edges))
    halves = problem.weighted_scores(pairs, [first.astype(int), (~first).astype(int)])
    inner, (a, b) = np.full((problem.models, k, k), np.nan), members.reshape(-1, 2).T
    inner[:, b, a], inner[:, a, b] = halves
    means = [table.mean_of(inner[:, fold], np.arange(k) != fold) for fold in range(k)]
    return problem.best(np.where(np.isnan(table.means)[:, None], np.nan, np.column_stack(means)))
