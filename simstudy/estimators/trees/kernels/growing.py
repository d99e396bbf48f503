"""Grows trees on a training set whose inputs are ranked, and sends rows down them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.estimators.trees.kernels.cuts import Node, best_cut
from simstudy.estimators.trees.kernels.keys import below, child_key
from simstudy.jit import inner, kernel
from simstudy.kernels.borrowing import borrowed

Array = NDArray[Any]


class Ranked(NamedTuple):
    """Inputs by rows: their values, and distinct ranks. `targets` has rows of what a leaf averages."""

    values: Array
    ranks: Array
    targets: Array


class Trees(NamedTuple):
    """By node. Its children are `left` and the next, or it is a leaf and `left` is 0."""

    feature: Array
    threshold: Array
    left: Array
    mean: Array


class Walk(NamedTuple):
    """Scratch arrays for going through a tree. A node's rows are a stretch of `rows`, and of `followers`."""

    weights: Array
    rows: Array
    followers: Array
    spare: Array
    stack: Array
    keys: Array
    inputs: Array
    swaps: Array
    mean: Array


def walk_for(n: int, p: int, targets: int, tests: int) -> Walk:
    rows, stack = np.empty((3, max(n, tests)), np.uint32), np.empty((n + 2, 6), np.int64)
    inputs = np.arange(p), np.arange(p)
    return Walk(
        np.empty(n), rows[0], rows[1], rows[2], stack, np.empty(n + 2, np.uint64), *inputs, np.empty(targets)
    )


@kernel
def ranked(columns: Array, order: Array, targets: Array, counts: Array) -> Ranked:
    """A training set with its copies, from the order of all rows on each input."""
    (p, n), size = columns.shape, 0
    first = np.empty(n, np.int64)
    for row in range(n):
        first[row], size = size, size + counts[row]
    own = Ranked(np.empty((p, size)), np.empty((p, size), np.uint32), np.empty((len(targets), size)))
    for j in range(p):
        rank = 0
        for row in order[j]:
            for copy in range(first[row], first[row] + counts[row]):
                own.values[j, copy], own.ranks[j, copy], rank = columns[j, row], rank, rank + 1
    for k in range(len(targets)):
        for row in range(n):
            for copy in range(first[row], first[row] + counts[row]):
                own.targets[k, copy] = targets[k, row]
    return own


@kernel
def resample(key: Any, draws: int, weights: Array) -> None:
    """A tree's bootstrap counts; with no `draws`, every row once."""
    for row in range(len(weights)):
        weights[row] = not draws
    for draw in range(draws):
        weights[below(child_key(key, draw + 1), len(weights))] += 1


@kernel
def grow(
    data: Ranked,
    keys: Array,
    rules: Array,
    wanted: Array,
    depths: Array,
    trees: Trees,
    node: Node,
    walk: Walk,
    sums: Array,
) -> Array:
    """One tree for each key, by `rules`: the draws, inputs for a cut, rows of a leaf, and greatest depth.

    If there are `wanted` rows (inputs by rows), it grows only the branches that they reach, and adds their
    means at each of the rising `depths` to `sums`. Otherwise it fills in `trees`, and returns their roots.
    """
    data, wanted, node, walk = borrowed((data, wanted, node, walk))
    weights, rows, followers, spare, stack, stacked_keys, inputs, swaps, mean = walk
    draws, tried, leaf, deepest = rules[0], rules[1], rules[2], rules[3]
    (p, n), tests, keep = data.values.shape, wanted.shape[1], not wanted.shape[1]
    roots, used = np.zeros(len(keys) + 1, np.int64), 0
    for tree in range(len(keys)):
        resample(keys[tree], draws, weights)
        size = 0
        for row in range(n):
            rows[size] = row
            size += weights[row] > 0
        for test in range(tests):
            followers[test] = test
        _push(stack, 0, 0, size, 0, tests, 0, used)
        stacked_keys[0], waiting, used = child_key(keys[tree], 0), 1, used + 1
        while waiting:
            waiting -= 1
            first, stop, low, high = (
                stack[waiting, 0],
                stack[waiting, 1],
                stack[waiting, 2],
                stack[waiting, 3],
            )
            depth, at, key = stack[waiting, 4], stack[waiting, 5], stacked_keys[waiting]
            own = rows[first:stop]
            total, varies = _centre(data.targets, weights, own, mean, node)
            best, feature, threshold, drawn = 0.0, -1, 0.0, 0
            if varies and len(own) >= 2 * leaf and depth < deepest:
                # As in scikit-learn, constant inputs count as tried unless all those tried are constant.
                constant = 0
                while drawn < p and (drawn < tried or constant == drawn):
                    swaps[drawn] = other = drawn + np.int64(
                        below(child_key(key, drawn + 2), p - drawn) if draws else 0
                    )
                    inputs[drawn], inputs[other] = inputs[other], inputs[drawn]
                    j = np.uint64(inputs[drawn])
                    gain, cut = best_cut(data.ranks, data.values, j, own, total, leaf, best, node)
                    if gain > 0:
                        best, feature, threshold = gain, inputs[drawn], cut
                    drawn, constant = drawn + 1, constant + (gain < 0)
                for back in range(drawn - 1, -1, -1):
                    inputs[back], inputs[swaps[back]] = inputs[swaps[back]], inputs[back]
            if keep:
                trees.feature[at], trees.threshold[at], trees.left[at] = (
                    feature,
                    threshold,
                    used * (feature >= 0),
                )
                for k in range(len(mean)):
                    trees.mean[at, k] = mean[k]
            for model in range(len(depths) if tests else 0):
                if _ends_at(depths[model], depth, feature < 0):
                    for test in range(low, high):
                        for k in range(len(mean)):
                            sums[model, followers[test], k] += mean[k]
            if feature < 0:
                continue
            middle = first + _part(own, data.values[feature], threshold, spare)
            between = low + _part(followers[low:high], wanted[feature], threshold, spare)
            if keep or between > low:
                _push(stack, waiting, first, middle, low, between, depth + 1, used)
                stacked_keys[waiting], waiting = child_key(key, 0), waiting + 1
            if keep or between < high:
                _push(stack, waiting, middle, stop, between, high, depth + 1, used + 1)
                stacked_keys[waiting], waiting = child_key(key, 1), waiting + 1
            used += 2
        roots[tree + 1] = used
    return roots


@inner
def _ends_at(limit: int, depth: int, is_leaf: bool) -> bool:
    """Whether a node is a leaf of the tree that is cut at the depth `limit`."""
    return limit == depth or (limit > depth and is_leaf)


@inner
def _push(stack: Array, top: int, first: int, stop: int, low: int, high: int, depth: int, at: int) -> None:
    stack[top, 0], stack[top, 1], stack[top, 2] = first, stop, low
    stack[top, 3], stack[top, 4], stack[top, 5] = high, depth, at


@inner
def _centre(targets: Array, weights: Array, rows: Array, mean: Array, node: Node) -> tuple[float, bool]:
    """The node's means and deviations. Returns its weight, and whether any target varies."""
    total, spread, weight, deviation = 0.0, 0.0, node.weight, node.deviation
    for i in range(len(rows)):
        weight[i] = weights[rows[i]]
        total += weight[i]
    for k in range(len(targets)):
        origin, shift = targets[k, rows[0]], 0.0
        for i in range(len(rows)):
            deviation[k, i] = targets[k, rows[i]] - origin
            shift += weight[i] * deviation[k, i]
            spread += abs(deviation[k, i])
        mean[k] = origin + shift / total
        for i in range(len(rows)):
            deviation[k, i] = weight[i] * (deviation[k, i] - shift / total)
    return total, spread > 0


@inner
def _part(rows: Array, values: Array, threshold: float, spare: Array) -> int:
    """Put the rows at or below the threshold first, keeping their order. Returns how many they are."""
    left = right = np.uint64(0)
    for i in range(len(rows)):
        row = rows[left] = spare[right] = rows[i]
        goes_left = np.uint64(values[row] <= threshold)
        left, right = left + goes_left, right + np.uint64(1) - goes_left
    for i in range(right):
        rows[left + i] = spare[i]
    return np.int64(left)  # type: ignore[return-value]


@kernel
def descend(
    trees: Trees, roots: Array, columns: Array, depths: Array, weights: Array, walk: Walk, sums: Array
) -> None:
    """Add each tree's means at the rising `depths` to `sums`; with `weights`, for rows of weight 0."""
    columns, walk = borrowed((columns, walk))
    n, rows, spare, stack = columns.shape[1], walk.rows, walk.spare, walk.stack
    for tree in range(len(roots)):
        size = 0
        for row in range(n):
            rows[size] = row
            size += not (len(weights) and weights[tree, row])
        _push(stack, 0, 0, size, 0, 0, 0, roots[tree])
        waiting = 1
        while waiting:
            waiting -= 1
            first, stop, depth, at = (
                stack[waiting, 0],
                stack[waiting, 1],
                stack[waiting, 4],
                stack[waiting, 5],
            )
            left, own = trees.left[at], rows[first:stop]
            for model in range(len(depths)):
                if _ends_at(depths[model], depth, not left):
                    for k in range(sums.shape[2]):
                        for row in own:
                            sums[model, row, k] += trees.mean[at, k]
            if not left:
                continue
            middle = first + _part(own, columns[trees.feature[at]], trees.threshold[at], spare)
            if middle > first:
                _push(stack, waiting, first, middle, 0, 0, depth + 1, left)
                waiting += 1
            if middle < stop:
                _push(stack, waiting, middle, stop, 0, 0, depth + 1, left + 1)
                waiting += 1
