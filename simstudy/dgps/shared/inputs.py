"""Standard normal inputs whose correlation is rho^|i - j|. No p by p matrix is needed."""

from functools import lru_cache
from typing import Any

import numpy as np

from simstudy.core.data import Array
from simstudy.jit import kernel
from simstudy.kernels.products import dot
from simstudy.kernels.source import source_of
from simstudy.streams import Stream


def gaussian_rows(
    rng: np.random.Generator, n: int, beta: Array, rho: float, sigma: float
) -> tuple[Array, Array]:
    """Inputs X, and X beta plus normal noise."""
    X, y = np.empty((n, len(beta))), np.empty(n)
    _fill_rows(source_of(rng), beta, rho, sigma, X, y)
    return X, y


@kernel
def _fill_rows(source: Any, beta: Array, rho: float, sigma: float, X: Array, y: Array) -> None:
    rng, n = source.rng, len(y)
    fresh = np.sqrt(1 - rho * rho)
    for row in range(n):
        x = X[row, 0] = rng.standard_normal()
        total = beta[0] * x
        for column in range(1, len(beta)):
            x = X[row, column] = rho * x + fresh * rng.standard_normal()
            total += beta[column] * x
        y[row] = total + sigma * rng.standard_normal() if sigma else total


@kernel
def whitened(coef: Array, rho: float) -> Array:
    """Each row of `coef` as weights on independent standard normals, of which the first is input 0.

    Inner products of these rows are the covariances of the linear scores.
    """
    weights = np.empty(coef.shape)
    fresh = np.sqrt(1 - rho * rho)
    for model in range(coef.shape[0]):
        carried = 0.0
        for column in range(coef.shape[1] - 1, -1, -1):
            carried = coef[model, column] + rho * carried
            weights[model, column] = fresh * carried if column else carried
    return weights


@kernel
def score_error(center: Array, level: Array, coef: Array, beta: Array, rho: float) -> tuple[Array, Array]:
    """The mean and variance of `level + (x - center) @ coef - x @ beta` at a new x, for each model."""
    gaps, mean, variance = np.empty(coef.shape), np.empty(len(level)), np.empty(len(level))
    for model in range(len(level)):
        mean[model] = level[model]
        for column in range(len(beta)):
            gaps[model, column] = coef[model, column] - beta[column]
            mean[model] -= coef[model, column] * center[column]
    weights = whitened(gaps, rho)
    for model in range(len(level)):
        variance[model] = dot(weights[model], weights[model])
    return mean, variance


def score_sd(coef: Array, rho: float) -> float:
    return float(np.linalg.norm(whitened(coef[None], rho)))


def design_rng(design_seed: int) -> np.random.Generator:
    """The source of fixed inputs, which is the same in every replicate and process."""
    return Stream("design", design_seed).at(0)


@lru_cache(maxsize=4)
def gaussian_design(n: int, p: int, rho: float, design_seed: int) -> Array:
    X = gaussian_rows(design_rng(design_seed), n, np.zeros(p), rho, 0.0)[0]
    X.setflags(write=False)
    return X
