"""What a study tells the engine: its cells, and the parts of each that are stored apart."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from typing import Any

from simstudy.core.result import Result
from simstudy.core.result import Status as Status

#: Named numbers, booleans, arrays or DataArrays.
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Part:
    """The unit of reuse and of failure within a cell, such as one estimator under one method."""

    #: For messages, such as "ols / kfold[k=5]".
    label: str
    #: Everything beyond the cell's identity that the values depend on, by role: components or plain values.
    #: A role that starts with "_" decides reuse, but does not key NumPy's global generator.
    identity: Mapping[str, Any]
    #: Turns what `Cell.draw` returned into values. It may raise; `NotApplicable` is no failure.
    #: A `Result` also says which of its positions have no values, and why.
    compute: Callable[[Any], Values | Result]
    #: Where the values go in the results. An int is one position. A list of positions makes that dimension
    #: the leading axis of every value; at most one dimension has a list.
    position: Mapping[str, int | Sequence[int]] = field(default_factory=dict)
    #: Names for the further axes of array values. Axes of differing lengths are padded with NaN.
    axes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: Put before "status", "message", "warning" and "warning_count" in the results.
    prefix: str = ""
    #: Variables that the results hold even if no replicate returns them.
    always: tuple[str, ...] = ()
    #: A variable whose NaN, under status OK, means that this position failed.
    required: str | None = None
    #: Whether it runs users' code, which may draw from or reseed NumPy's global generator.
    foreign: bool = False

    @property
    def width(self) -> int | None:
        """The length of its list of positions, if it has one."""
        return next((len(at) for at in self.position.values() if isinstance(at, Sized)), None)


class Cell(ABC):
    """One point of the grid. It is pickled to the workers."""

    #: Its index along each grid dimension, in the order of the dimensions.
    position: Mapping[str, int]
    #: What all its parts depend on, by role, such as {"seed": 1, "dgp": Linear(...)}.
    identity: Mapping[str, Any]
    parts: Sequence[Part]
    #: Whether `draw` runs users' code.
    foreign: bool = False

    @abstractmethod
    def draw(self, replicate: int) -> Any:
        """What the parts of one replicate share. If this raises, they all fail."""

    def data(self, replicate: int) -> Any:
        """The data of one replicate, as users want to see them."""
        return self.draw(replicate)
