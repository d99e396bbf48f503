"""A response of class labels."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.response import TIE, Array, Response
from simstudy.errors import InputError, NotApplicable
from simstudy.jit import kernel
from simstudy.losses import Loss, Output

if TYPE_CHECKING:
    from simstudy.core.estimator import Estimator


class Classes(Response):
    """Classes are coded 0, 1, 2, ... in the order of `labels`. Of two, the second is the positive class.

    Fitted means are the probability of the positive class, or with more classes that of each, last.
    `ordered` is False for numbers that were merely sorted.
    """

    name = read_as = "classes"

    def __init__(self, labels: ArrayLike, ordered: bool = True) -> None:
        self.labels, self.ordered = np.asarray(labels), ordered
        self.classes = max(2, len(self.labels))
        self._order = np.argsort(self.labels)

    def coded(self, y: Array) -> Array:
        comparable = (y.dtype.kind in "biuf") == (self.labels.dtype.kind in "biuf")
        places = np.searchsorted(self.labels, y, sorter=self._order) if comparable else np.zeros(len(y), int)
        codes = self._order[np.minimum(places, len(self.labels) - 1)]
        if len(unknown := y[self.labels[codes] != y]):
            raise InputError(
                f"{unknown.tolist()[0]!r} is not among the classes {self.labels.tolist()}. List them all, "
                'as in Data(X, y, classes=[...]), or if y is numbers, give response="numeric"'
            )
        return np.asarray(codes, dtype=float)

    def as_given(self, y: Array) -> Array:
        return np.asarray(self.labels[y.astype(np.int64)])

    def targets(self, y: Array) -> Array:
        return y[None] if self.classes == 2 else (y == np.arange(self.classes)[:, None]).astype(float)

    def output_for(self, loss: Loss, estimator: "Estimator") -> Output:
        """A regression takes two classes as 0 and 1."""
        two, takes = self.classes == 2, estimator.responses
        if not ("classes" in takes or (two and takes & {"two classes", "numeric"})):
            raise NotApplicable(f"this estimator does not take a response of {self.classes} classes")
        probable, labels = "probability" in estimator.offers, estimator.classifier or not two
        if loss.needs is None and (probable or labels):
            raise NotApplicable(
                f'say what {loss.name} needs of a classifier: needs="label", "probability" or "score"'
            )
        if loss.needs in (None, "prediction", "label"):
            return "label" if labels or loss.needs == "label" else "mean"
        if loss.needs == "probability":
            if loss.takes_density and "class density" in estimator.offers:
                return "density"
            if not probable:
                raise NotApplicable(f"the loss {loss.name} needs probabilities, which this estimator lacks")
            return "probability"
        if not two:
            raise NotApplicable(f"the loss {loss.name} is not defined for more than two classes")
        if loss.needs == "score":
            return "probability" if probable else "score"
        if labels and not probable and "mean" not in estimator.offers:
            raise NotApplicable(f"the loss {loss.name} needs probabilities; for labels alone use zero_one")
        return "mean"

    def convert(self, means: Array, output: Output) -> Array:
        if output != "label":
            return np.round(means / TIE) * TIE if output == "score" else means
        if means.ndim == 2:
            return _cut(means)
        first_best = (means >= means.max(axis=2, keepdims=True) - TIE).argmax(axis=2)
        return np.where(np.isnan(means[..., 0]), np.nan, first_best)


BINARY = Classes([0, 1])


@kernel
def _cut(means: Array) -> Array:
    labels = np.empty(means.shape)
    for model in range(means.shape[0]):
        for row in range(means.shape[1]):
            # The product carries NaN through without a branch, so that the loop vectorises.
            labels[model, row] = (means[model, row] > 0.5 + TIE) + 0.0 * means[model, row]
    return labels
