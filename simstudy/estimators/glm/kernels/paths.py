"""The penalised core: any family's elastic-net path, by Newton steps on the coefficients that are not zero.

It minimises -log likelihood + penalty sum(l1_ratio |scale b| + (1 - l1_ratio) (scale b)^2 / 2).
Coefficients are blocks by columns. A scale of 0 leaves one unpenalised, and an infinite one keeps it at zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.glm.kernels.families import slopes
from simstudy.estimators.glm.kernels.newton import CONVERGED, UNSURE
from simstudy.estimators.glm.kernels.quadratic import (
    Free,
    factored,
    gather_from_rows,
    information,
    signed_step,
    spread_over_rows,
)
from simstudy.jit import inner, kernel
from simstudy.kernels.borrowing import borrowed

Array = NDArray[Any]

#: A further ending: at a minimum, which may not be the only one.
AMBIGUOUS = 5.0
#: A coefficient leaves zero only if its gradient exceeds its penalty by more than rounding could.
_ENTRY = 1 + 1e-10
#: A Newton step that changes the log of the curvature by no more than this always lowers the loss.
_SAFE = 1.2
#: A Hessian serves until the log of some row's curvature may have changed this much. Most change far less.
_STALE = 0.5
#: With a ridge and more free coefficients than this, conjugate gradients are tried in place of a factor.
_FACTORED = 128
#: With a ridge alone, the last factor guides them once coefficients times blocks reach this. Tall data have
#: similar Hessians from fit to fit, so that a larger factor pays.
_GUIDED, _FACTORED_IF_TALL = 96, 1000
_UNKNOWN = np.empty((0, 0))


class Work(NamedTuple):
    """Scratch arrays, like the scores or the coefficients; and any constant Hessian's lower triangle."""

    gram: Array
    score: Array
    residual: Array
    change: Array
    unit: Array
    rows: Array
    gradient: Array
    free: Free
    vectors: Array


def work_for(blocks: int, columns: Array, gram: Array = _UNKNOWN) -> Work:
    (width, n), size = columns.shape, blocks * len(columns)
    rows, numbers, vectors = np.zeros((8, blocks, n)), np.zeros((2, size), np.uint64), np.zeros((6, size))
    free = Free(numbers[0], numbers[1], vectors[0], vectors[1], np.zeros(size, bool))
    return Work(
        gram, rows[0], rows[1], rows[2], rows[3], rows[4:], np.zeros((blocks, width)), free, vectors[2:]
    )


@kernel
def follow_paths(
    family: Any,
    columns: Array,
    counts: Array,
    scales: Array,
    penalties: Array,
    l1_ratio: float,
    starts: Array,
    stride: float,
    tolerance: float,
    work: Work,
    scores: Array,
) -> tuple[Array, Array]:
    """The last training set's coefficients by model, and the endings (models by sets). It fills in `scores`.

    `counts`, `scales`, `starts` and `penalties` have a row for each set. Penalties fall, and the first is not
    a model but the one at which the start is near the solution. No step multiplies it by less than `stride`.
    """
    family, columns, counts, scales, work = borrowed((family, columns, counts, scales, work))
    sets, models = len(counts), penalties.shape[1] - 1
    blocks, width = work.gradient.shape
    coefs, endings = np.empty((models, blocks, width)), np.empty((models, sets))
    coef, trends, gradient = np.empty((blocks, width)), np.empty((2, blocks, width)), work.gradient
    root = np.empty((0, 0))
    for s in range(sets):
        scale, penalty, before, solved, ending = scales[s], penalties[s, 0], 0.0, 0, UNSURE
        for k in range(blocks):
            for j in range(width):
                coef[k, j], gradient[k, j] = starts[s, k, j] if scale[k, j] < np.inf else 0.0, 0.0
        for model in range(models):
            while True:
                lower = max(penalties[s, model + 1], stride * penalty)
                ahead = (
                    min((penalty - lower) / (before - penalty), 1.5)
                    if solved > 1 and lower < penalty
                    else 0.0
                )
                _extrapolate(coef, gradient, trends, ahead, scale)
                penalty, before = lower, penalty
                lasso, ridge = penalty * l1_ratio, penalty * (1 - l1_ratio)
                ending, root = _minimise(
                    family, columns, counts[s : s + 1], scale, lasso, ridge, coef, root, tolerance, work
                )
                solved = solved + 1 if ending != UNSURE else 0
                if penalty == penalties[s, model + 1]:
                    break
            endings[model, s] = ending
            for k in range(blocks):
                for i in range(scores.shape[3]):
                    scores[model, s, k, i] = work.score[k, i]
                for j in range(width if s == sets - 1 else 0):
                    coefs[model, k, j] = coef[k, j]
    return coefs, endings


@inner
def _extrapolate(coef: Array, gradient: Array, last: Array, ahead: float, scale: Array) -> None:
    """Go on in a line through the last two solutions, so that most coefficients enter or leave at once."""
    for k in range(len(coef)):
        for j in range(coef.shape[1]):
            now, pull = coef[k, j], gradient[k, j]
            if ahead:
                moved = now + ahead * (now - last[0, k, j])
                coef[k, j] = moved if moved * now > 0 or not scale[k, j] else 0.0
                gradient[k, j] = 0.0 if now else pull + ahead * (pull - last[1, k, j])
            last[0, k, j], last[1, k, j] = now, pull


@inner
def _minimise(
    family: Any,
    columns: Array,
    counts: Array,
    scale: Array,
    lasso: float,
    ridge: float,
    coef: Array,
    root: Array,
    tolerance: float,
    work: Work,
) -> tuple[float, Array]:
    """From `coef`, and a guess at the gradient in `work`. They and `work.score` end at the solution.

    It takes the last factor of a Hessian, and returns the ending with its own.
    """
    gram, score, residual, change, unit, rows, gradient, _, vectors = work
    values, slope, step, sizes = vectors[0], vectors[1], vectors[2], vectors[3]
    patient = not ridge
    total = least = 0.0
    for i in range(counts.shape[1]):
        total += counts[0, i]
    finished = False
    for turn in range(200):
        free, entering, borderline = _choose(gradient, scale, lasso, ridge, coef, work.free, values)
        if finished and not entering:
            return CONVERGED if ridge or (least > 1e-8 and not borderline) else AMBIGUOUS, root
        size = len(free.block)
        if not turn:
            spread_over_rows(columns, free, values, score)
            slopes(family, counts, score, residual)
        guided = not lasso and len(root) == size and size * len(score) >= _GUIDED
        small = size <= _FACTORED or (not lasso and size <= min(total / 3, _FACTORED_IF_TALL))
        direct = patient or (small and not guided)
        if direct:
            root = _block(gram, free.column) if len(gram) else information(family, columns, free, unit, rows)
            for a in range(size):
                # Without a penalty the columns are orthogonal, and flatness anywhere means no maximum.
                sizes[a] = 0.0 if lasso + ridge else total
            least = factored(root, free.ridge, sizes)
            if not least > (0.0 if lasso + ridge else 1e-10):
                return UNSURE, root[:0]
        elif not guided:
            root = np.empty((0, 0))
        drift, before, finished = 0.0, 0.0, False
        for _ in range(12):
            gather_from_rows(columns, free, residual, slope)
            for a in range(size):
                limit = lasso * scale[free.block[a], free.column[a]]
                slope[a] -= free.ridge[a] * values[a] + limit * free.sign[a]
            if not signed_step(family, columns, free, root, direct, values, slope, step, rows):
                patient = True
                break
            spread_over_rows(columns, free, step, change)
            _centre(change, rows[0, 0])
            reach, move = _sizes(counts, score, change)
            reach *= family.unrest
            length = 1.0
            while length * reach > _SAFE and not _falls(family, counts, free, scale, lasso, length, work):
                length /= 2
            if not move < np.inf:
                return UNSURE, root[:0]
            for a in range(size):
                coef[free.block[a], free.column[a]] = values[a] = values[a] + length * step[a]
            for k in range(len(score)):
                for i in range(score.shape[1]):
                    score[k, i] += length * change[k, i]
            # A first step errs as the curvature changes; a later one leaves the share that the last did.
            left = 1.0 if not direct else 4 * move / before if before else reach + 1e-11 / least
            finished = move * min(left, 1.0) <= tolerance
            if finished and not lasso:  # then every coefficient was free
                return CONVERGED if ridge or least > 1e-8 else AMBIGUOUS, root
            slopes(family, counts, score, residual)
            drift, before = drift + length * reach, move
            if finished or drift > _STALE or length < 1:
                break
        for k in range(len(score) if lasso else 0):
            np.dot(columns, residual[k], gradient[k])
    return UNSURE, root[:0]


@inner
def _block(gram: Array, chosen: Array) -> Array:
    block = np.empty((len(chosen), len(chosen)))
    for a in range(len(chosen)):
        for b in range(a + 1):
            block[a, b] = gram[chosen[a], chosen[b]]
    return block


@inner
def _choose(
    gradient: Array, scale: Array, lasso: float, ridge: float, coef: Array, room: Free, values: Array
) -> tuple[Free, int, bool]:
    """The free coefficients, how many enter now, and whether another could take a place among them."""
    bar, size, entering, near, any_active = _ENTRY, 0, 0, 0, False
    # The blocks take turns with a few columns at a time, which then stay in cache.
    blocks, width = coef.shape
    window = width if lasso else 4
    for _ in range(20):
        size = entering = near = 0
        worst = bar
        for run in range(blocks * -(-width // window)):
            k, first = run % blocks, run // blocks * window
            for j in range(first, min(first + window, width)):
                limit, pull, value = lasso * scale[k, j], abs(gradient[k, j]), coef[k, j]
                if not (value or pull >= limit * (1 - 1e-6)):
                    continue
                if not value and limit and not pull > limit * bar:
                    near += 1
                    continue
                if not value and limit:
                    entering, worst = entering + 1, max(worst, pull / limit)
                any_active |= bool(value * limit)
                room.block[size], room.column[size], room.held[size], values[size] = k, j, False, value
                room.sign[size] = np.sign(value or gradient[k, j]) if limit else 0.0
                room.ridge[size] = ridge * scale[k, j] ** 2
                size += 1
        # Most of a crowd of newcomers would leave again, and make the Hessian singular meanwhile.
        if entering <= 12 + (size - entering) // 2 or worst <= bar * (1 + 1e-3):
            break
        bar = (2 * bar + worst) / 3
    free = Free(room.block[:size], room.column[:size], room.sign[:size], room.ridge[:size], room.held[:size])
    return free, entering, bool(near) and any_active


@inner
def _centre(change: Array, mean: Array) -> None:
    """What all classes share changes no probability, and with inputs in large units it is only rounding."""
    for k in range(len(change) if len(change) > 1 else 0):
        for i in range(len(mean)):
            mean[i] = (mean[i] if k else 0.0) + change[k, i] / len(change)
    for k in range(len(change) if len(change) > 1 else 0):
        for i in range(len(mean)):
            change[k, i] -= mean[i]


@inner
def _sizes(counts: Array, score: Array, change: Array) -> tuple[float, float]:
    """The largest change of a training score, and about the largest relative change of any; NaN if one is."""
    reach = move = check = 0.0
    for k in range(len(score)):
        for i in range(score.shape[1]):
            size = abs(change[k, i])
            reach, move = max(reach, size if counts[0, i] else 0.0), max(move, size / (1 + abs(score[k, i])))
            check += size
    return (reach, move) if check < np.inf else (0.0, np.nan)


@inner
def _falls(
    family: Any, counts: Array, free: Free, scale: Array, lasso: float, length: float, work: Work
) -> bool:
    """Whether the slopes halfway and at the end have a negative sum. Unlike losses, they survive rounding."""
    values, step, trial, total = work.vectors[0], work.vectors[2], work.rows[0], 0.0
    for half in range(1, 3):
        share = half * length / 2
        for k in range(len(trial)):
            for i in range(trial.shape[1]):
                trial[k, i] = work.score[k, i] + share * work.change[k, i]
        slopes(family, counts, trial, work.residual)
        for k in range(len(trial)):
            for i in range(trial.shape[1]):
                total -= work.residual[k, i] * work.change[k, i]
        for a in range(len(free.block)):
            limit = lasso * scale[free.block[a], free.column[a]]
            total += step[a] * (free.ridge[a] * (values[a] + share * step[a]) + limit * free.sign[a])
    return total < 0
