"""Quadrature rules for normal and uniform variables."""

from functools import cache

import numpy as np

from simstudy.core.data import Array

#: A standard normal variable lies beyond this with probability 2e-19.
REACH = 9.0


@cache
def legendre(order: int) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


def normal_rule(cuts: Array) -> tuple[Array, Array]:
    """Nodes and weights, one row per row of `cuts`, for a function that is smooth between those cuts."""
    regular = np.broadcast_to(np.linspace(-REACH, REACH, 10), (len(cuts), 10))
    edges = np.sort(np.hstack([regular, np.clip(cuts, -REACH, REACH)]), axis=1)[..., None]
    nodes, weights = legendre(10)
    widths = np.diff(edges, axis=1)
    z = edges[:, :-1] + widths * nodes
    mass = widths * weights * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return z.reshape(len(cuts), -1), mass.reshape(len(cuts), -1)


def standardised(values: Array | float, mean: Array, slope: Array) -> Array:
    """The z at which `mean + slope * z` takes `values`; 0 where it does not depend on z."""
    return np.asarray((values - mean) / np.where(slope == 0, np.inf, slope))


@cache
def uniform_rule(panels: int) -> tuple[Array, Array]:
    """Nodes and weights on [0, 1], denser towards the ends. An even number of `panels` has an edge at 1/2."""
    nodes, weights = legendre(8)
    angles = np.pi * (np.arange(panels)[:, None] + nodes) / panels
    return (1 - np.cos(angles).ravel()) / 2, (np.pi / 2 / panels * np.sin(angles) * weights).ravel()


def mean_expit(mean: Array, variance: Array) -> Array:
    """E expit(Z) for normal Z, within 1e-9 whatever its variance."""
    from scipy.special import ndtr

    variances, weights = _logistic_mixture()
    return np.asarray(ndtr(mean[..., None] / np.sqrt(variances + variance[..., None])) @ weights)


@cache
def _logistic_mixture() -> tuple[Array, Array]:
    """A logistic variable is normal with standard deviation 2 K, where K follows Kolmogorov's law."""
    K, terms = 0.23 * np.exp(0.18 * np.arange(16)), np.arange(1, 60)[:, None]
    weights = -(K**2) * ((-1.0) ** terms * terms**2 * np.exp(-2 * (terms * K) ** 2)).sum(axis=0)
    return 4 * K**2, weights / weights.sum()
