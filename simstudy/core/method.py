"""The base of the methods that estimate prediction error, or choose a model."""

from typing import Any, Literal

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.core.problem import Problem
from simstudy.core.result import Values
from simstudy.core.splits import SplitBatch
from simstudy.settings import Component

#: What a split keeps whole: a "row", or a "group" of rows that share a value of the column `groups`.
Unit = Literal["row", "group"]
#: "pooled" scores all held-out predictions together, and "per_split" averages the splits' scores.
#: None pools a pointwise loss and averages a metric.
Aggregate = Literal["pooled", "per_split"] | None

#: The bulky values that a method gives where `keep` lists them, with their axes after the model's.
KEPT = {"fold_error": ("fold",), "losses": ("row",), "prediction": ("row",)}


class Method(Component):
    """Chooses rows and combines losses; the `Problem` does the fitting.

    A subclass keeps each argument as an attribute, as a dataclass does, and defines `estimate` or `select`.
    Any object with one of the two is a method, whatever its base. It draws only from the `rng` that it is
    given, and raises `NotApplicable` where it is not defined.

    Attributes:
        estimand: What it aims at: "Err", "Err_T", "Err_in", or "" for a criterion that only ranks models.
        takes_differences: Whether it compares two models from their paired losses, and not by subtracting
            their estimates.
        holds_out_once: Whether it makes a single split, which `split` gives.
        gives_split_error: Whether it asks `Problem.split_error`, so that its results depend on `test_size`.

    Example:
        >>> class FirstHalf(Method):
        ...     def estimate(self, problem, rng):
        ...         rows = np.arange(problem.n)
        ...         return {"estimate": problem.scores([np.array_split(rows, 2)])[:, 0]}
    """

    estimand, revision = "Err", 2
    takes_differences, holds_out_once, gives_split_error = True, False, False

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        """`estimate`, and perhaps `se`, `lower`, `upper` and other names, each with one value per model.

        For a single model that may be a plain number.
        """
        raise NotImplementedError

    def select(self, problem: Problem, rng: np.random.Generator) -> Values:
        """`choice`, the index of one of the problem's models, which are all those of the study.

        It may add its own `estimate`, `lower` and `upper` for the error of that pick.
        """
        raise NotImplementedError

    @property
    def chooses(self) -> bool:
        return type(self).select is not Method.select

    @property
    def uses_groups(self) -> bool | None:
        """Whether it may keep groups together; None if it splits nothing at random."""
        return None

    def scheme(self) -> Any:
        """Keys `rng`: methods with equal schemes see the same splits. None for a method without chance."""
        return None

    def check(self, n: int) -> None:
        """Raise `NotApplicable` if no data set of `n` rows allows this method."""

    def split(self, data: Data, rng: np.random.Generator) -> SplitBatch:
        raise NotImplementedError

    def run(self, problem: Problem, rng: np.random.Generator) -> Values:
        """The values of `estimate`. What befell the models is then in `problem.incidents`."""
        if problem.members and not self.takes_differences:
            state = rng.bit_generator.state

            def alone(member: Problem) -> Array:
                rng.bit_generator.state = state
                return np.atleast_1d(self.estimate(member, rng)["estimate"])

            values = {"estimate": problem.each(alone)}
        else:
            values = self.estimate(problem, rng)
        if problem.output == "density" or not problem.pointwise:
            problem.exclude_undefined(values["estimate"])
        return values
