"""The kind of response, which is settled once for a cell."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from simstudy.errors import NotApplicable
from simstudy.losses import Loss, Output

if TYPE_CHECKING:
    from simstudy.core.data import Data
    from simstudy.core.estimator import Estimator

Array = NDArray[Any]

#: Values on the scale of a probability count as tied within this, so that rounding decides nothing.
TIE = 1e-10


class Response:
    """What y is. As it stands, this class describes real numbers; a subclass overrides what differs.

    Give an instance as `Data(X, y, response=...)`.

    Attributes:
        name: For messages.
        read_as: The entry of `Estimator.responses` that an estimator needs for it.
        classes: The number of classes, or 0.
        parts: The real numbers in one value: 2 if it is complex.
    """

    name = read_as = "numeric"
    classes, parts = 0, 1

    def coded(self, y: Array) -> Array:
        """Check the response as the user gave it, and return the numbers that estimators fit."""
        return y

    def as_given(self, y: Array) -> Array:
        """The reverse of `coded`."""
        return y

    def strata(self, data: "Data") -> Array:
        """A number for each row. Stratified splits spread these evenly."""
        return data.y.real

    def targets(self, y: Array) -> Array:
        """Rows of the values whose local averages are a smoother's fitted means."""
        return y[None]

    def output_for(self, loss: Loss, estimator: "Estimator") -> Output:
        """What the estimator must predict for the loss. Raises `NotApplicable` if it cannot."""
        if self.read_as not in estimator.responses:
            raise NotApplicable(f"this estimator does not take a {self.name} response")
        if loss.takes_density:
            if "density" not in estimator.offers:
                raise NotApplicable(f"log loss on a {self.name} response needs the method log_density(X, y)")
            return "density"
        if loss.on_classes:
            raise NotApplicable(
                f"the loss {loss.name} needs a response of classes, and this one is {self.name}"
            )
        return "mean"

    def convert(self, means: Array, output: Output) -> Array:
        """From fitted means to an output that `output_for` has chosen."""
        return means

    def normal_log_loss(self, squared_error: Array, variance: Array) -> Array:
        """Minus the log density of normal noise, which is circular for a complex response."""
        return np.asarray(
            self.parts / 2 * np.log(2 * np.pi * variance / self.parts)
            + self.parts / 2 * squared_error / variance
        )
