"""What the classifiers share."""

import numpy as np

from simstudy.core.data import Array
from simstudy.core.splits import SplitBatch, require_rows

#: The log odds of a fit to one class: finite, yet certain to machine precision.
CERTAIN = 40.0
SEPARATED_FITS = "separated_fits"
#: The penalty strength, on standardised inputs, that gives a separated training set a unique fit.
SEPARATION_RIDGE = 1e-4


def log_odds(share: float | Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.clip(np.log(np.divide(share, 1 - share)), -CERTAIN, CERTAIN))


def class_sizes(labels: Array, classes: int, splits: SplitBatch) -> Array:
    """Splits by classes: how many training rows each class has."""
    if splits.counts is None:
        held = np.bincount(splits.owners * classes + labels[splits.test], minlength=len(splits) * classes)
        sizes = np.bincount(labels, minlength=classes) - held.reshape(-1, classes)
    else:
        sizes = np.column_stack([splits.counts @ (labels == label) for label in range(classes)])
    require_rows(sizes.any(axis=1))
    return sizes.astype(float)


def as_means(probabilities: Array) -> Array:
    """Probabilities with classes last, as one model's fitted means."""
    return np.ascontiguousarray(
        probabilities[None, ..., 1] if probabilities.shape[-1] == 2 else probabilities[None]
    )
