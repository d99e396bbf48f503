"""Cubic smoothing splines in linear time, by one sweep over the knots from each end.

A sweep carries the least cost (RSS and penalty) of everything behind a knot, as a function of the spline's
value f and slope s there: a (f + u s - m)^2 + b s^2 - 2 z s, held as (a, u, m, b, z). This is the information
filter of an integrated Wiener process. It never divides by a gap between knots, and a and b are sums of
positive terms, so nearly tied knots and extreme penalties cost no accuracy. A knot may have weight 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner, kernel

Array = NDArray[Any]
Cost = tuple[float, float, float, float, float]


@kernel
def smooth(knots: Array, knot: Array, responses: Array, alphas: Array) -> tuple[Array, Array, Array]:
    """Values and slopes (penalties, responses, knots), and traces. Row i lies at `knots[knot[i]]`."""
    shape = (len(alphas), len(responses), len(knots))
    values, slopes, traces = np.empty(shape), np.empty(shape), np.zeros(len(alphas))
    sides, once = np.empty((2, len(knots), 5)), np.ones(len(knot), np.int64)
    for response in range(len(responses)):
        weight, total = _pooled(knot, once, responses[response], len(knots))
        for model in range(len(alphas)):
            _sweep(knots, weight, total, alphas[model], sides)
            traces[model] = 0.0
            for k in range(len(knots)):
                value, slope, leverage = _solve(sides, k, weight[k], total[k])
                values[model, response, k], slopes[model, response, k] = value, slope
                traces[model] += weight[k] * leverage
    return values, slopes, traces


@kernel
def held_out(
    knots: Array,
    knot: Array,
    y: Array,
    alphas: Array,
    units: Array,
    test: Array,
    starts: Array,
    counts: Array,
) -> Array:
    """Penalties by tested rows. `counts` is empty for splits that train on all other rows.

    `units` multiplies each split's penalties, unless it is empty.
    """
    out, sides = np.empty((len(alphas), len(test))), np.empty((2, len(knots), 5))
    once = np.ones(len(y), np.int64)
    single, singles = np.empty(len(test), np.int64), 0
    for split in range(len(starts) - 1):
        first, stop = starts[split], starts[split + 1]
        if not len(counts) and not len(units) and stop - first == 1:
            single[singles] = first
            singles += 1
            continue
        for position in range(first, stop):
            once[test[position]] = 0
        weight, total = _pooled(knot, counts[split] if len(counts) else once, y, len(knots))
        for position in range(first, stop):
            once[test[position]] = 1
        for model in range(len(alphas)):
            _sweep(knots, weight, total, alphas[model] * units[split] if len(units) else alphas[model], sides)
            for position in range(first, stop):
                k = knot[test[position]]
                out[model, position] = _solve(sides, k, weight[k], total[k])[0]
    # Leaving out one row changes nothing on either side of its knot, so one sweep serves them all.
    weight, total = _pooled(knot, once, y, len(knots))
    for model in range(len(alphas) if singles else 0):
        _sweep(knots, weight, total, alphas[model], sides)
        for index in range(singles):
            row = test[single[index]]
            k = knot[row]
            out[model, single[index]] = _solve(sides, k, weight[k] - 1, total[k] - y[row])[0]
    return out


@kernel
def evaluate(knots: Array, values: Array, slopes: Array, x: Array, above: Array) -> Array:
    """The splines (penalties by points), linear beyond the knots. `above` counts the knots up to each x."""
    out = np.empty((len(values), len(x)))
    for i in range(len(x)):
        left, right = max(above[i] - 1, 0), min(above[i], len(knots) - 1)
        step = x[i] - knots[left]
        t = step / (knots[right] - knots[left]) if right > left else 0.0
        rise, leaving, arriving = t * t * (3 - 2 * t), step * (1 - t) ** 2, step * t * (t - 1)
        for model in range(len(values)):
            out[model, i] = (
                values[model, left]
                + rise * (values[model, right] - values[model, left])
                + leaving * slopes[model, left]
                + arriving * slopes[model, right]
            )
    return out


@inner
def _pooled(knot: Array, counts: Array, y: Array, size: int) -> tuple[Array, Array]:
    weight, total = np.zeros(size), np.zeros(size)
    for row in range(len(y)):
        weight[knot[row]] += counts[row]
        total[knot[row]] += counts[row] * y[row]
    return weight, total


@inner
def _sweep(knots: Array, weight: Array, total: Array, alpha: float, sides: Array) -> None:
    """Set `sides[0, k]` to the cost of the rows left of knot k, and `sides[1, k]` to that on its right."""
    last, flexibility = len(knots) - 1, 1 / alpha
    left = right = (0.0, 0.0, 0.0, 0.0, 0.0)
    for i in range(last + 1):
        j = last - i
        for entry in range(5):
            sides[0, i, entry], sides[1, j, entry] = left[entry], right[entry]
        if i < last:
            left = _moved(_observed(left, weight[i], total[i]), knots[i + 1] - knots[i], flexibility)
            right = _moved(_observed(right, weight[j], total[j]), knots[j - 1] - knots[j], flexibility)


@inner
def _solve(sides: Array, k: int, weight: float, total: float) -> tuple[float, float, float]:
    """The value and slope at knot k, and the leverage of one row there. A lone knot has slope 0."""
    left = (sides[0, k, 0], sides[0, k, 1], sides[0, k, 2], sides[0, k, 3], sides[0, k, 4])
    right = (sides[1, k, 0], sides[1, k, 1], sides[1, k, 2], sides[1, k, 3], sides[1, k, 4])
    a, u, m, b, z = _observed(_added(left, right), weight, total)
    inverse = 1 / b if b > 0 else 0.0 if a > 0 else np.nan
    return m - u * z * inverse, z * inverse, 1 / a + u * u * inverse


@inner
def _moved(cost: Cost, step: float, flexibility: float) -> Cost:
    """The cost one `step` further on, minimised over the cubic between."""
    a, u, m, b, z = cost
    bend, lever = abs(step) * flexibility, step / 2 - u
    kept = 1 / (1 + b * bend)
    slack = bend * (step * step / 12 + lever * lever * kept)
    return a / (1 + a * slack), -step / 2 - lever * kept, m + lever * bend * kept * z, b * kept, z * kept


@inner
def _observed(cost: Cost, weight: float, total: float) -> Cost:
    return _added(cost, (weight, 0.0, total / weight, 0.0, 0.0)) if weight > 0 else cost


@inner
def _added(one: Cost, other: Cost) -> Cost:
    (a1, u1, m1, b1, z1), (a2, u2, m2, b2, z2) = one, other
    if a1 == 0 or a2 == 0:
        return one if a2 == 0 else other
    inverse = 1 / (a1 + a2)
    pull = a1 * a2 * inverse * (u1 - u2)
    u, m = (a1 * u1 + a2 * u2) * inverse, (a1 * m1 + a2 * m2) * inverse
    return a1 + a2, u, m, b1 + b2 + pull * (u1 - u2), z1 + z2 + pull * (m1 - m2)
