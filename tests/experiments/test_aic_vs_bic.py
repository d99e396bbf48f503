"""The exact values that AIC's choices and bias are compared with."""

import numpy as np
import pytest
from simstudy.experiments.aic_vs_bic import exact_bias, limiting_chance


@pytest.mark.parametrize("larger", [1, 2, 5])
def test_the_limit_is_the_chance_that_the_walk_stays_negative(larger):
    walks = np.cumsum(np.random.default_rng(0).standard_normal((400_000, larger)) ** 2 - 2, axis=1)
    # Four standard errors.
    assert limiting_chance(larger) == pytest.approx((walks < 0).all(axis=1).mean(), abs=0.003)


@pytest.mark.parametrize("n", [40, 360])
def test_the_exact_bias_is_that_of_simulated_sums_of_squares(n):
    rng, d, count = np.random.default_rng(0), 8, 4_000_000
    # The residual sum of squares is independent of the excess error, which is a ratio of chi-squares.
    error = (1 + 1 / n) * (1 + rng.chisquare(d - 1, count) / rng.chisquare(n - d + 1, count))
    bias = n + 2 * (d + 1) - n * n * error / rng.chisquare(n - d, count)
    assert exact_bias(n) == pytest.approx(bias.mean(), abs=4 * bias.std() / count**0.5)
