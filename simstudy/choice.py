"""Choosing among models by their estimates: the one rule of `Tuned` and `selection`."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from simstudy.errors import InputError

Array = NDArray[Any]
#: "min" takes the best estimate, and "one_se" the simplest model within one standard error of it.
Rule = Literal["min", "one_se"]

UNKNOWN_SENSE = 'no model can be chosen by a metric of unknown sense: give Metric better="lower" or "higher"'


def badness(values: Array, better: Any) -> Array:
    """`values` on a scale where lower is better. `better` is "lower", "higher" or the ideal value."""
    if better is None:
        raise InputError(UNKNOWN_SENSE)
    return values if better == "lower" else -values if better == "higher" else np.abs(values - float(better))


def simplest_within(
    badness: Array, slack: Array | float, ranks: Array | float, among: Array | bool = True
) -> Array:
    """Along the last axis, the first model of lowest rank that is within `slack` of the best."""
    least = np.fmin.reduce(badness, axis=-1, keepdims=True)
    # Rounding must not break a tie between counts of errors.
    near = (badness == least) | (
        badness <= least + slack + 1e-12 * np.where(np.isinf(least), 0, np.abs(least))
    )
    return np.asarray(np.where(near & among, ranks, np.inf).argmin(axis=-1))


def choose(
    badness: Array, se: Array, ranks: Array, families: Array, rule: Rule, df: Array | None = None
) -> Array:
    """The index along the last axis.

    The one-SE rule stays within the family of the best model, unless another has fewer degrees of freedom.
    """
    best = simplest_within(badness, 0.0, ranks)
    if rule == "min":
        return best
    slack = np.take_along_axis(se, best[..., None], -1)
    simplest = simplest_within(badness, slack, ranks, families == families[best[..., None]])[..., None]
    if df is None:
        return simplest[..., 0]
    own = np.arange(badness.shape[-1]) == simplest
    fewer = (df < np.take_along_axis(df, simplest, -1)) & (families != families[simplest])
    return simplest_within(badness, slack, np.nan_to_num(df), own | fewer)
