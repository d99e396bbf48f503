"""Intervals around an estimate, and for a comparison the p-value that agrees with them."""

from typing import Any, Literal, NamedTuple

import numpy as np

from simstudy import checks
from simstudy.core.clusters import mean_by_cluster
from simstudy.core.data import Array
from simstudy.core.problem import Problem, Values
from simstudy.jit import kernel
from simstudy.losses import ShareOfPairs, ZeroOne

#: "wald" is estimate +- z sd(losses) / sqrt(n), even under 0-1 loss or on ordered rows.
IntervalName = Literal["wald"] | None
Freedom = float | Array | None

#: A series of losses gets one degree of freedom for so many values that are as good as independent.
_VALUES_PER_COSINE = 8


def check_interval(name: IntervalName) -> None:
    if name is not None:
        checks.choice("interval", name, ["wald"])


def interval(problem: Problem, estimate: Array, se: Array, df: Freedom = None) -> Values:
    """Normal bounds, or Student's on `df` degrees of freedom; for a comparison, also the p-value."""
    half = _quantile(problem, df) * se
    values = {"estimate": estimate, "se": se, "lower": estimate - half, "upper": estimate + half}
    if problem.paired:
        from scipy.special import stdtr

        with np.errstate(all="ignore"):
            statistic = np.where((estimate == 0) & (se == 0), 0, np.abs(estimate) / se)
        values["p_value"] = 2 * stdtr(np.inf if df is None else df, -statistic)
    elif isinstance(problem.loss, ShareOfPairs):
        values |= {side: np.clip(values[side], 0, 1) for side in ("lower", "upper")}
    return values


class MeanInterval(NamedTuple):
    """The interval of a mean of held-out losses.

    `units` numbers by row the groups or moments that are its observations, unless those are the rows.
    If `serial`, neighbouring units may be correlated.
    """

    units: Array | None = None
    name: IntervalName = None
    serial: bool = False

    def of_losses(self, problem: Problem, losses: Array, rows: Array) -> Values:
        """From one loss for each of `rows`."""
        if self.serial and self.name is None:
            order = rows if self.units is None else self.units[rows]
            return self.around(problem, rows, *_serial_mean(losses, np.unique(order, return_inverse=True)[1]))
        if self.units is not None and not self.serial:
            estimate, se, count = mean_by_cluster(losses, self.units[rows])
            return self.around(problem, rows, estimate, se, count - 1, losses)
        # Plain numbers cost a cheap replicate much less than arrays of one.
        estimate, se = _mean_and_se(losses, 0) if len(losses) == 1 else _means_and_ses(losses)
        return self.around(problem, rows, estimate, se)

    def of_scores(self, problem: Problem, scores: Array, rows: Array) -> Values:
        """From one score for each split. A metric's may be NaN, and then does not count."""
        if self.serial and self.name is None:
            series = (x if problem.pointwise else x[~np.isnan(x)] for x in scores)
            return self.around(
                problem, rows, *np.hstack([_serial_mean(x[None], np.arange(len(x))) for x in series])
            )
        return self.around(problem, rows, *mean_of_scores(problem, scores))

    def around(
        self,
        problem: Problem,
        rows: Array,
        estimate: Array,
        se: Array,
        df: Freedom = None,
        losses: Array | None = None,
    ) -> Values:
        """The bounds for an estimate that rests on the losses of `rows`."""
        if self.name is not None:
            return interval(problem, estimate, se, df)
        if isinstance(problem.loss, ZeroOne):
            units = len(rows) if self.units is None else len(np.unique(self.units[rows]))
            if not problem.paired:
                return _wilson(estimate, se, _quantile(problem, df), len(rows), units)
            trials = np.where(se == 0, units, len(rows) / self._rows_per_disagreement(losses, rows))
            return _difference_of_rates(problem, estimate, se, df, trials)
        values = interval(problem, estimate, se, df)
        if self.serial and problem.loss.nonnegative and problem.output != "density" and not problem.paired:
            # With few independent stretches, a mean that is too low comes with too small an se.
            with np.errstate(all="ignore"):
                factor = np.where(se == 0, 1, np.exp((values["upper"] - estimate) / estimate))
            values |= {"lower": estimate / factor, "upper": estimate * factor}
        return values

    def _rows_per_disagreement(self, differences: Array | None, rows: Array) -> float:
        """On how many rows of a unit two models typically disagree at once."""
        if differences is None or self.units is None:
            return 1.0
        totals = np.abs(np.bincount(self.units[rows], differences[0]))
        return max(1.0, totals @ totals / totals.sum()) if totals.any() else 1.0


def mean_of_scores(problem: Problem, scores: Array) -> tuple[Array, Array, Array]:
    """With the standard error and the degrees of freedom of independent scores."""
    defined = np.ones(scores.shape, dtype=bool) if problem.pointwise else ~np.isnan(scores)
    count = defined.sum(axis=1)
    with np.errstate(all="ignore"):
        mean = np.sum(scores, axis=1, where=defined) / count
        se = np.sqrt(np.sum((scores - mean[:, None]) ** 2, axis=1, where=defined) / (count - 1) / count)
    return mean, se, count - 1


def _quantile(problem: Problem, df: Freedom) -> Any:
    if df is None:
        return problem.reporting.z
    from scipy.special import stdtrit

    return stdtrit(df, 0.5 + problem.level / 2)


def _wilson(estimate: Array, se: Array, quantile: Any, rows: int, units: int) -> Values:
    """The score interval of as many independent trials as would give `se`, up to one for each row.

    Losses that are all alike say nothing of their dependence, and then each unit is one trial.
    """
    rate = np.clip(estimate, 0, 1)
    with np.errstate(all="ignore"):
        trials = np.fmin(rows, rate * (1 - rate) / np.square(se) * rows / (rows - 1.0) if rows > 1 else 1)
    pull = quantile**2 / np.where((rate == 0) | (rate == 1), units, trials)
    root = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    # The roots in the form that gives exactly 0 and 1 at the ends.
    lower, upper = rate**2 / (rate + pull / 2 + root), 1 - (1 - rate) ** 2 / (1 - rate + pull / 2 + root)
    return {"estimate": estimate, "se": se, "lower": lower, "upper": upper}


def _difference_of_rates(problem: Problem, estimate: Array, se: Array, df: Freedom, n: Array) -> Values:
    """Bonett and Price's interval adds two trials to n, on each of which another of the two models errs."""
    centre = estimate * n / (n + 2)
    squares = n * (n - 1) * se**2 + n * estimate**2 + 2
    values = interval(problem, centre, np.sqrt((squares / (n + 2) - centre**2) / (n + 2)), df)
    bounds = {name: np.clip(values[name], -1, 1) for name in ("lower", "upper")}
    return values | bounds | {"estimate": estimate, "se": se}


def _serial_mean(values: Array, moments: Array) -> tuple[Array, Array, Array]:
    """The mean, with the standard error and degrees of freedom of its series' slowest cosine waves.

    Their number is at most 0.4 T^(2/3) for T moments (Lazarus, Lewis, Stock and Watson 2018), and falls as
    the series persists.
    """
    from scipy.fft import dct

    length, missing = len(np.bincount(moments)), np.full(len(values), np.nan)
    if length < 2:
        return values.mean(axis=1) if length else missing, missing, missing
    with np.errstate(all="ignore"):
        mean = values.mean(axis=1)
        series = np.array([np.bincount(moments, each) for each in values - mean[:, None]])
        memory = np.fmax((series[:, 1:] * series[:, :-1]).sum(axis=1) / np.square(series).sum(axis=1), 0)
    independent = length * (1 - memory) / (1 + memory)
    count = np.minimum(independent / _VALUES_PER_COSINE, 0.4 * length ** (2 / 3))
    count = np.minimum(np.maximum(count, 2), length - 1).astype(int)
    power = np.square(dct(series, norm="ortho")[:, 1:]).cumsum(axis=1)[np.arange(len(count)), count - 1]
    return mean, np.sqrt(power / count * length) / len(moments), count


@kernel
def _mean_and_se(losses: Array, model: int) -> tuple[Any, Any]:
    n, total, squares = losses.shape[1], 0.0, 0.0
    for i in range(n):
        total += losses[model, i]
    for i in range(n):
        squares += (losses[model, i] - total / n) ** 2
    return total / n, np.sqrt(squares / (n - 1.0) / n)


@kernel
def _means_and_ses(losses: Array) -> tuple[Array, Array]:
    means, ses = np.empty(len(losses)), np.empty(len(losses))
    for model in range(len(losses)):
        means[model], ses[model] = _mean_and_se(losses, model)
    return means, ses
