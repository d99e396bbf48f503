"""The log loss of counts."""

import numpy as np

from simstudy.losses import EPSILON, Array, QLoss, floored_log


class PoissonLog(QLoss):
    """Minus the log Poisson probability of the count, for a fitted mean of at least machine precision."""

    takes_density = floors = True

    def __init__(self) -> None:
        super().__init__(lambda m: m - m * floored_log(m), lambda m: -floored_log(m), "log")

    def __call__(self, y: Array, predictions: Array) -> Array:
        from scipy.special import gammaln

        return np.asarray(np.maximum(predictions, EPSILON) - y * floored_log(predictions) + gammaln(y + 1))

    def floored(self, y: Array, predictions: Array) -> Array:
        return np.asarray(((predictions < EPSILON) & (y > 0)).sum(axis=1))


POISSON_LOG = PoissonLog()
