"""Sums of complex tones, with known or estimated frequencies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver, rising
from simstudy.core.fit import Fit
from simstudy.core.result import Result, undefined
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.linear.kernels import tone_subsets
from simstudy.estimators.linear.kernels.frequencies import added_tones, waves

#: The most candidates whose subsets are all tried, and the most steps that a periodogram covers.
MAX_SEARCHED, MAX_SPAN = 20, 2**21
#: Singular values below this share of the largest count as 0.
_RANK = 1e-10


class HarmonicFit(Fit):
    """Model m is the sum over j of `amplitudes[m, j] * exp(i frequencies[j] (t - origin))`."""

    frequencies: Array
    amplitudes: Array
    df: Array

    def __init__(self, data: Data) -> None:
        if data.X.shape[1] != 1:
            raise NotApplicable(f"a harmonic model takes one input, the time, not {data.X.shape[1]}")
        self.origin = (data.X.min() + data.X.max()) / 2

    def predict(self, X: Array) -> Array:
        return np.asarray(self.amplitudes @ waves(X[:, 0] - self.origin, self.frequencies).T)


class _KnownFit(HarmonicFit):
    def __init__(self, data: Data, frequencies: list[float], sizes: Sequence[int], best: bool) -> None:
        super().__init__(data)
        self.frequencies, self.sizes, self.best = np.array(frequencies), np.array(sizes), best
        self.table = np.column_stack([waves(data.X[:, 0] - self.origin, self.frequencies), data.y])
        self.gram = self.table.conj().T @ self.table
        amplitudes, chosen = tone_subsets.search(self.gram, max(sizes), best)
        accurate = tone_subsets.conditioned(self.gram, max(sizes), best, len(data))
        self.amplitudes, self.support = amplitudes[self.sizes], chosen[self.sizes]
        self.df = self.sizes.astype(float)
        for model, used in enumerate([] if accurate else self.support):
            solution = np.linalg.lstsq(self.table[:, :-1][:, used], data.y, _RANK)
            self.amplitudes[model, used], self.df[model] = solution[0], solution[2]


class _EstimatedFit(HarmonicFit):
    def __init__(self, data: Data, sizes: Sequence[int]) -> None:
        super().__init__(data)
        steps = data.X[:, 0] - data.X.min()
        if np.abs(steps - np.rint(steps)).max() > 1e-6 or steps.max() >= MAX_SPAN:
            raise NotApplicable(
                f"estimating frequencies needs times whole steps apart, within {MAX_SPAN} steps"
            )
        most = 2 * len(np.unique(steps)) // 3
        fits = list(islice(added_tones(data.X[:, 0] - self.origin, data.y), min(max(sizes), most) + 1))
        self.frequencies = np.concatenate([fits[size].frequencies if size <= most else [] for size in sizes])
        self.amplitudes = np.zeros((len(sizes), len(self.frequencies)), complex)
        self.df, first = np.array([size if size <= most else np.nan for size in sizes], float), 0
        for model, size in enumerate(sizes):
            if size <= most:
                self.amplitudes[model, first : first + size] = fits[size].amplitudes
                first += size
        self.incidents = undefined(np.isnan(self.df), "there are too few times for three parameters a tone")

    def predict(self, X: Array) -> Array:
        return np.where(np.isnan(self.df)[:, None], np.nan, super().predict(X))

    def parameter_count(self) -> Array:
        return np.asarray(3 * self.df + 1)


class _KnownSolver(Solver):
    full: _KnownFit

    def means(self, splits: SplitBatch) -> Result:
        fit = self.full
        counts = splits.given_counts
        means, accurate = tone_subsets.held_out(
            fit.table, fit.gram, fit.sizes, fit.best, splits.test, splits.starts, counts
        )
        return self.repair(means, splits, np.flatnonzero(~accurate))

    def means_for(self, responses: Array) -> Result | None:
        if self.full.best:
            return None
        designs = (self.full.table[:, :size] for size in self.full.sizes)
        return Result(np.array([responses @ np.linalg.pinv(Z, _RANK).T @ Z.T for Z in designs]))


@dataclass
class Harmonics(Standalone):
    """Least squares for a complex response on tones a exp(i w t), the one input being the time t.

    `df` counts complex amplitudes. There is no intercept but the frequency 0.

    Args:
        frequencies: The candidates for w, in radians a step. With None they are estimated too, and `size`
            must be given.
        size: How many tones to fit. A list is a path, with one model for each value. None is the path
            from 0 to all candidates.
        best: Whether to take the subset of candidates with the least RSS, rather than the first `size`.
            It needs `frequencies`, and at most 20 of them.

    Example:
        >>> t = np.arange(40)
        >>> tone = ss.estimators.Harmonics([0.3, 0.7], size=1, best=True).fit(t, 2 * np.exp(0.7j * t))
        >>> np.abs(tone.predict([100])).round(2)
        array([2.])
    """

    frequencies: list[float] | None = None
    size: int | list[int] | None = None
    best: bool = False

    path_setting = "size"
    flexibility = rising("size")
    revision = 2
    responses = frozenset({"complex"})

    def __post_init__(self) -> None:
        self.best = checks.flag("best", self.best)
        if self.frequencies is not None:
            self.frequencies = checks.listed(checks.path("frequencies", self.frequencies, checks.number))
            if self.best and len(self.frequencies) > MAX_SEARCHED:
                raise SettingError(
                    "frequencies", self.frequencies, f"must be at most {MAX_SEARCHED} with best"
                )
        elif self.best or self.size is None:
            rule = "must list the candidates, unless size is set and best is not, to estimate them"
            raise SettingError("frequencies", None, rule)
        if self.size is not None:
            most = len(self.frequencies) if self.frequencies else np.inf
            self.size = checks.path("size", self.size, checks.whole, most=most)
        self.searches = self.frequencies is None or self.best
        self.linear_smoother = not self.searches

    def path(self, p: int) -> Sequence[int] | None:
        return self._sizes() if not isinstance(self.size, int) else None

    def train(self, data: Data, context: Context) -> Fit:
        if self.frequencies is None:
            return _EstimatedFit(data, self._sizes())
        return _KnownFit(data, self.frequencies, self._sizes(), self.best)

    def solver(self, data: Data, context: Context) -> Solver:
        return (Solver if self.frequencies is None else _KnownSolver)(self, data, context)

    def noise_variance(self, data: Data) -> float:
        """Of E|noise|^2, from all the candidates, or from the estimated tones that stand out of the noise."""
        fit: HarmonicFit
        if self.frequencies is None:
            fit, cost = _EstimatedFit(data, list(range(max(self._sizes()) + 1))), 1.5
        else:
            fit, cost = _KnownFit(data, self.frequencies, [len(self.frequencies)], False), 1.0
        n, rss = len(data), np.sum(np.abs(data.y - fit.predict(data.X)) ** 2, axis=1)
        spare = n - cost * fit.df
        if not spare[-1] > 0:
            raise NotApplicable("the largest model leaves no residual degrees of freedom: set sigma2")
        # The highest peak of pure noise lowers n log RSS by about log n.
        with np.errstate(divide="ignore"):
            size = np.nanargmin(n * np.log(rss) + 2.5 * np.log(n) * fit.df)
        return float(rss[size] / spare[size])

    def _sizes(self) -> list[int]:
        return list(range(len(self.frequencies or ()) + 1)) if self.size is None else checks.listed(self.size)
