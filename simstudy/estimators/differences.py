"""The noise variance around a smooth function, from differences between neighbouring responses."""

import numpy as np

from simstudy.core.data import Array, Data
from simstudy.errors import NotApplicable


def curve_variance(data: Data) -> float:
    """The default of the smoothers. With several inputs even the nearest row is too far for it."""
    if np.count_nonzero((data.X[:1] != data.X).any(axis=0)) > 1:
        raise NotApplicable(
            "with several inputs, differences between neighbours overstate the noise variance: set sigma2"
        )
    return difference_variance(data)


def difference_variance(data: Data) -> float:
    """An estimate of sigma^2 that fits no model, for independent noise of constant variance.

    Rows with equal inputs give their sum of squares about their mean, which is unbiased. Any other row is
    compared with a guess from its neighbours, and the squared difference is scaled to have mean sigma^2
    if the guess is unbiased. What it misses of the regression function f biases the estimate upwards:

    - One input: the line through the neighbour on each side (Gasser, Sroka and Jennen-Steinmetz, 1986).
      There is no bias for a straight f; at even spacing d it is the mean of d^4 f''^2 / 6.
    - Several: the nearest row, with inputs scaled to unit variance. The bias is half the mean of
      (f(x) - f(nearest))^2. It shrinks as n^(-2/p), so it is large beyond a few inputs.

    Copies of a row in a bootstrap resample count once. Cost: a sort, or a k-d tree for several inputs.
    """
    X, y = data.X, data.y
    if data.copy_ids is not None:
        originals = np.unique(data.copy_ids, return_index=True)[1]
        X, y = X[originals], y[originals]
    X, y = X[:, (X[:1] != X).any(axis=0)], y - y.mean()
    several = X.shape[1] > 1
    points, point, counts = np.unique(
        X if several else X.sum(axis=1), axis=0 if several else None, return_inverse=True, return_counts=True
    )
    point = point.ravel()
    means = np.bincount(point, y) / counts
    lone = (_against_nearest if several else _against_line)(points, means, counts)
    terms = len(y) - len(points) + len(lone)
    if not terms:
        raise NotApplicable("there are too few rows to estimate the noise variance: set sigma2")
    return float((np.square(y - means[point]).sum() + lone.sum()) / terms)


def _against_line(x: Array, means: Array, counts: Array) -> Array:
    lone = np.flatnonzero(counts[1:-1] == 1) + 1
    before, after = lone - 1, lone + 1
    share = (x[lone] - x[before]) / (x[after] - x[before])
    misses = (1 - share) * means[before] + share * means[after] - means[lone]
    return np.asarray(misses**2 / (1 + (1 - share) ** 2 / counts[before] + share**2 / counts[after]))


def _against_nearest(points: Array, means: Array, counts: Array) -> Array:
    from scipy.spatial import KDTree

    lone = np.flatnonzero(counts == 1)
    scaled = (points - points.mean(axis=0)) / np.repeat(points, counts, axis=0).std(axis=0)
    first, second = np.transpose(KDTree(scaled).query(scaled[lone], k=2)[1])
    # Scaling can round two points together, and then a point need not be its own first neighbour.
    nearest = np.where(first == lone, second, first)
    return np.asarray((means[lone] - means[nearest]) ** 2 / (1 + 1 / counts[nearest]))
