"""The bootstrap variance and interval of any statistic."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy import checks
from simstudy.errors import InputError

Interval = Literal["percentile", "basic", "bca"]


def bootstrap_statistic(
    statistic: Callable[..., Any],
    *columns: ArrayLike,
    rng: np.random.Generator | int = 0,
    resamples: int = 1000,
    level: float = 0.95,
    interval: Interval = "percentile",
) -> dict[str, float]:
    """The bootstrap variance and interval of any statistic of the rows.

    Args:
        statistic: `statistic(*columns)` returns a number. If it takes `axis`, as `np.median` does, and the
            columns are vectors, it is applied to many resamples at once.
        *columns: Arrays whose rows are resampled together.
        rng: A generator or a seed.
        resamples: The number of resamples.
        level: That of the interval.
        interval: "percentile", "basic", or "bca" for the bias-corrected and accelerated interval.

    Returns:
        `estimate` (the statistic of the rows as given), `se`, `variance`, `lower` and `upper`, which is what
        an analysis in `simulate` returns.

    Example:
        >>> median = bootstrap_statistic(np.median, np.arange(21), interval="basic")
        >>> median["estimate"], median["lower"] < 10 < median["upper"]
        (10.0, True)
    """
    from scipy.stats import bootstrap

    arrays = [np.asarray(column) for column in columns]
    if len({array.shape[:1] for array in arrays}) != 1 or arrays[0].ndim == 0:
        raise InputError(
            f"the columns must have the same number of rows; got shapes {[a.shape for a in arrays]}"
        )
    n, flat = len(arrays[0]), all(array.ndim == 1 for array in arrays)
    result = bootstrap(
        arrays if flat else (np.arange(n),),
        statistic if flat else lambda rows: statistic(*(array[rows] for array in arrays)),
        paired=True,
        n_resamples=checks.whole("resamples", resamples, 2),
        batch=max(1, 2**22 // n),
        confidence_level=checks.level(level),
        method=checks.choice("interval", interval, get_args(Interval)),
        rng=np.random.default_rng(rng),
    )
    se, (lower, upper) = float(result.standard_error), map(float, result.confidence_interval)
    return {
        "estimate": float(statistic(*arrays)),
        "se": se,
        "variance": se**2,
        "lower": lower,
        "upper": upper,
    }
