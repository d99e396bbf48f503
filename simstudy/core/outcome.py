"""The base of what is measured of a fit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType

from simstudy.core.problem import Problem
from simstudy.core.result import Values
from simstudy.settings import Component


class Outcome(Component, ABC):
    """One quantity of the fit to all rows, measured in every replicate. List an instance in `truths`.

    Attributes:
        always: The names that the results hold even where it gives none.
        axes: For a value with more axes than the models', their names.
        required: A name without which the fit's other outcomes count for nothing.

    Example:
        >>> class Roughness(Outcome):
        ...     def measure(self, problem):
        ...         return {"roughness": np.diff(problem.fitted()).std(axis=1)}
    """

    always: tuple[str, ...] = ()
    axes: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    required: str | None = None

    @abstractmethod
    def measure(self, problem: Problem) -> Values:
        """Named values, with one entry per model. Raise `NotApplicable` where it is not defined.

        `problem.fit` is the fit, and `problem.truth` what the DGP knows.
        """
