"""Polynomials that are orthonormal on a sample, by the Arnoldi process."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import kernel
from simstudy.kernels.products import dot

Array = NDArray[Any]

#: For inputs within [-1, 1], a next degree shorter than this is rounding error: the points are used up.
_EXHAUSTED = 1e-12


@kernel
def orthonormal_polynomials(x: Array, steps: Array, learn: bool) -> Array:
    """Degrees 0 to `len(steps)` by points. Each degree is x times the last, less parts of those before.

    With `learn` the multiples are chosen to make the polynomials orthonormal on `x`, and written to `steps`
    (zeros, degree by degree + 3), whose last column scales each degree and stays 0 for those that `x` cannot
    determine. Otherwise the same operations are replayed, which also repeats their rounding at those points.
    """
    n, degree = len(x), len(steps)
    values = np.zeros((degree + 1, n))
    for i in range(n):
        values[0, i] = 1.0
    for last in range(degree):
        new = values[last + 1]
        for i in range(n):
            new[i] = x[i] * values[last, i]
        # The three-term recurrence, then every degree again to remove what rounding has left.
        for step in range(last + 3):
            earlier = values[max(last - step, 0) if step < 2 else step - 2]
            if learn:
                steps[last, step] = dot(new, earlier) / n
            multiple = steps[last, step]
            for i in range(n):
                new[i] -= multiple * earlier[i]
        if learn:
            length = np.sqrt(dot(new, new) / n)
            steps[last, -1] = 1 / length if length > _EXHAUSTED else 0.0
        scale = steps[last, -1]
        for i in range(n):
            new[i] *= scale
    return values
