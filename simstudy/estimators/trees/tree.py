"""A classification or regression tree."""

from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from simstudy.adapters.standalone import Declared
from simstudy.core.data import Array
from simstudy.estimators.trees.grove import Grown
from simstudy.estimators.trees.kernels.growing import Ranked


@dataclass
class Tree(Grown):
    """A CART tree, as in scikit-learn: each cut most lowers the squared error, or Gini's impurity.

    A cut lies halfway between two training values. Of tied cuts it takes the first input, and the lowest
    value.

    Args:
        max_depth: The most cuts above a leaf, or None for no limit.
        min_samples_leaf: The fewest rows in a leaf, or as a float their least share. Either setting may be a
            list, which is a path with one model for each value.
        columns: The inputs to use, numbered from 0. None is all of them.
        response: "classes" makes it a classifier and "numeric" a regressor, as scikit-learn needs to know.
            None follows the data.

    Example:
        >>> ss.estimators.Tree(max_depth=1).fit([1, 2, 3, 4], [0.0, 1.0, 8.0, 9.0]).predict([2.4, 2.6])
        array([0.5, 8.5])
    """

    max_depth: int | list[int | None] | None = None
    min_samples_leaf: float | list[float] = 1
    columns: list[int] | None = None
    response: Declared = None

    flexibility = MappingProxyType({"max_depth": "rises", "min_samples_leaf": "falls"})

    def __post_init__(self) -> None:
        self.declare(self.response)
        self.check_limits()

    def growths(self, training: Ranked, classes: int, seed: int) -> tuple[Array, list[tuple[int, int]]]:
        return np.zeros(1, np.uint64), [(0, len(training.values))]
