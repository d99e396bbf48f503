"""Awkward data sets with a response of classes."""

import numpy as np
from refitting import data_of, solver

from simstudy.core.estimator import Context
from simstudy.core.splits import SplitBatch

KINDS = ["plain", "collinear", "nearly_collinear", "scaled", "offset", "binary", "rare", "strong", "wide"]


def design(kind, rng, classes=2):
    n, p = {"wide": (24, 40), "large": (150, 80)}.get(kind, (45, 6))
    X = rng.standard_normal((n, p))
    if kind == "binary":
        X = (np.linspace(0, 1.5, p) < X).astype(float)
    latent = X[:, :2].sum(axis=1) + rng.logistic(size=n) * (0.25 if kind == "strong" else 1)
    y = np.argsort(np.argsort(latent)) * classes // n
    if kind == "rare":
        y = np.minimum(y, classes - 2)
        y[-2:] = classes - 1
    elif kind == "collinear":
        X[:, 3], X[:, 4] = X[:, 0] - 3 * X[:, 1], 3.3
    elif kind == "nearly_collinear":
        X[:, 3] = X[:, 0] + 1e-5 * X[:, 3]
    elif kind == "scaled":
        X *= rng.permutation(np.geomspace(1e-6, 1e6, p))
    elif kind == "offset":
        X += 1e8
    return X, y.astype(float)


def centre(X, X_new):
    """Both about the mean of X, without losing digits to an offset."""
    mean = (X - X[0]).mean(axis=0)
    return X - X[0] - mean, X_new - X[0] - mean


def answered(estimator, X, y, pairs):
    """The fast path's means, and its count of separated fits per model."""
    means, incidents = solver(estimator, X, y, response="classes").means(SplitBatch.of(len(y), pairs))
    return means, sum(incidents.counts.values())


def plain(estimator, classes=2):
    """The estimator's fit from scratch, in the form that `refitted` takes."""
    return lambda X, y, X_new: estimator.train(data_of(X, y, classes=classes), Context()).predict(X_new)
