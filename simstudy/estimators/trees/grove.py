"""What `Tree` and `Forest` share: inputs that are sorted once, and trees for any training set."""

import zlib
from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simstudy import checks
from simstudy.adapters.standalone import Standalone
from simstudy.core.data import Array, Data
from simstudy.core.estimator import Context, Solver
from simstudy.core.fit import Fit
from simstudy.core.result import Result
from simstudy.core.splits import SplitBatch, require_rows
from simstudy.errors import NotApplicable, SettingError
from simstudy.estimators.trees.kernels.cuts import Node, node_for
from simstudy.estimators.trees.kernels.growing import (
    Ranked,
    Trees,
    Walk,
    descend,
    grow,
    ranked,
    resample,
    walk_for,
)

_NO_LIMIT = 2**31
#: Trees are grown and stored in lots of about this many nodes.
_LOT = 2**18
_NO_WEIGHTS = np.empty((0, 0))


class Rules(NamedTuple):
    """For one growth. Without `draws`, every row is used once and the inputs are tried in order."""

    draws: int
    inputs: int
    leaf: int
    depth: int


class Grown(Standalone):
    """An estimator of trees. A list in one of the settings named by `flexibility` is its path."""

    max_depth: Any
    min_samples_leaf: Any
    columns: list[int] | None

    responses, offers = frozenset({"numeric", "classes"}), frozenset({"probability"})

    def check_limits(self) -> None:
        def depth(key: str, value: Any) -> int | None:
            return None if value is None else checks.whole(key, value, 1)

        self.max_depth = checks.path("max_depth", self.max_depth, depth)
        self.min_samples_leaf = checks.path("min_samples_leaf", self.min_samples_leaf, count_or_share)
        self.columns = checks.columns("columns", self.columns)
        listed = [name for name in self.flexibility if isinstance(getattr(self, name), list)]
        if len(listed) > 1:
            rule = f"cannot be a path beside {listed[0]}; sweep one of the two by a grid"
            raise SettingError(listed[1], getattr(self, listed[1]), rule)
        self.path_setting = listed[0] if listed else None

    def complexity(self, setting: str, value: Any) -> Any:
        return np.inf if setting == "max_depth" and value is None else value

    def amount(self, setting: str, value: float) -> tuple[float, str]:
        return value, "share" if isinstance(value, float) and value <= 1 else ""

    @abstractmethod
    def growths(self, training: Ranked, classes: int, seed: int) -> tuple[Array, list[tuple[int, int]]]:
        """A key for each tree, and the draws and inputs for a cut of each growth."""

    def train(self, data: Data, context: Context) -> Fit:
        fit: Fit = self.solver(data, context).full
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        return _GroveSolver(self, data, context)


def count_or_share(key: str, value: Any) -> int | float:
    """As in scikit-learn, a float up to 1 is a share."""
    if isinstance(value, float) and value <= 1:
        return checks.number(key, value, above=0)
    return checks.whole(key, value, 1)


class _GroveSolver(Solver):
    estimator: Grown

    def __init__(self, estimator: Grown, data: Data, context: Context) -> None:
        super().__init__(estimator, data, context)
        self.used = slice(None) if estimator.columns is None else estimator.columns
        X = data.X if estimator.columns is None else data.select(estimator.columns).X
        self.columns = np.array(X.T, order="C")
        self.targets = np.array(data.response.targets(data.y))
        given = np.array([each or _NO_LIMIT for each in checks.listed(estimator.max_depth)])
        self.depths, self.as_given = np.sort(given), np.argsort(np.argsort(given))
        self._order = self.columns.argsort(axis=1, kind="stable")

    def fit_all(self) -> Fit:
        return GroveFit(self, *self._planned(np.ones(len(self.data), dtype=np.int64)))

    def means(self, splits: SplitBatch) -> Result:
        pieces, no_trees = [], _room(0, len(self.targets))
        for split in range(len(splits)):
            training, keys, growths = self._planned(splits.part(split, split + 1).training_counts()[0])
            wanted = self.columns.take(splits.test[splits.span(split)], axis=1)
            scratch = _scratch(training, wanted.shape[1])
            sums = np.zeros((len(growths), len(self.depths), wanted.shape[1], len(self.targets)))
            for rules, own in zip(growths, sums if wanted.shape[1] else (), strict=False):
                grow(training, keys, np.array(rules), wanted, self.depths, no_trees, *scratch, own)
            pieces.append(_means(sums / len(keys), self.as_given))
        return Result(np.concatenate(pieces, axis=1))

    def _planned(self, counts: Array) -> tuple[Ranked, Array, list[Rules]]:
        require_rows(counts.any())
        training = ranked(self.columns, self._order, self.targets, counts)
        # Keyed by content, a fit is the same whoever asks for it, and independent of the other splits' fits.
        content = (
            training.ranks[:1].tobytes() + (training.targets[:, 1:] > training.targets[:, :-1]).tobytes()
        )
        keys, chances = self.estimator.growths(
            training, self.data.response.classes, zlib.crc32(content) + (self.context.seed << 32)
        )
        size = training.targets.shape[1]
        leaves = [
            int(np.ceil(x * size)) if isinstance(x, float) else x
            for x in checks.listed(self.estimator.min_samples_leaf)
        ]
        return training, keys, [Rules(*x, leaf, int(self.depths[-1])) for x in chances for leaf in leaves]


class GroveFit(Fit):
    gaussian = False

    def __init__(self, solver: _GroveSolver, training: Ranked, keys: Array, growths: list[Rules]) -> None:
        self._keys, self._draws, self._used = keys, growths[0].draws, solver.used
        self._depths, self._as_given, self._targets = solver.depths, solver.as_given, len(training.targets)
        self._lots = [self._grown(training, rules) for rules in growths]

    def predict(self, X: Array) -> Array:
        means = _means(self._sums(X, False) / len(self._keys), self._as_given)
        means[:, np.isnan(X).any(axis=1)] = np.nan  # which every cut would send the same way
        return means

    def out_of_bag(self) -> Array:
        """`predict` at the training rows, each from the trees that did not draw it; NaN if all did."""
        if not self._draws:
            raise NotApplicable("a single tree has no rows out of bag")
        with np.errstate(invalid="ignore"):
            return _means(self._sums(self.data.X, True) / self._omitted[:, None], self._as_given)

    @cached_property
    def _omitted(self) -> Array:
        return np.asarray(sum(self._weights(self._keys[[tree]])[0] == 0 for tree in range(len(self._keys))))

    def _weights(self, keys: Array) -> Array:
        weights = np.empty((len(keys), len(self.data)))
        for key, own in zip(keys, weights, strict=True):
            resample(key, self._draws, own)
        return weights

    def _sums(self, X: Array, out_of_bag: bool) -> Array:
        columns, walk = np.array(X.T[self._used], dtype=float, order="C"), walk_for(len(X), 0, 0, 0)
        sums = np.zeros((len(self._lots), len(self._depths), len(X), self._targets))
        for lots, own in zip(self._lots, sums, strict=True):
            for keys, roots, trees in lots:
                weights = self._weights(keys) if out_of_bag else _NO_WEIGHTS
                descend(trees, roots, columns, self._depths, weights, walk, own)
        return sums

    def _grown(self, training: Ranked, rules: Rules) -> list[tuple[Array, Array, Trees]]:
        size, lots, scratch = training.targets.shape[1], [], _scratch(training, 0)
        at_once = max(1, _LOT // size)
        room = _room(min(at_once, len(self._keys)) * (2 * size // rules.leaf + 1), self._targets)
        for keys in np.split(self._keys, range(at_once, len(self._keys), at_once)):
            nothing = np.empty((len(training.values), 0)), self._depths, room, *scratch, np.empty((0, 0, 0))
            roots = grow(training, keys, np.array(rules), *nothing)
            lots.append((keys, roots[:-1], Trees(*(each[: roots[-1]].copy() for each in room))))
        return lots


def _scratch(training: Ranked, tests: int) -> tuple[Node, Walk]:
    (p, n), targets = training.values.shape, len(training.targets)
    return node_for(n, targets), walk_for(n, p, targets, tests)


def _room(nodes: int, targets: int) -> Trees:
    return Trees(
        np.empty(nodes, np.int32), np.empty(nodes), np.empty(nodes, np.int32), np.empty((nodes, targets))
    )


def _means(sums: Array, depths_as_given: Array) -> Array:
    """From growths by rising depths by rows by targets."""
    means = sums[:, depths_as_given].reshape(len(sums) * len(depths_as_given), *sums.shape[2:])
    return means if means.shape[2] > 1 else means[:, :, 0]
