"""The best cut of one node's rows on one input.

A cut's gain is the fall in the sum of squares of the targets. For indicators of classes that is Gini's.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.jit import inner
from simstudy.kernels.bits import ones_in, word_and_bit

Array = NDArray[Any]


class Node(NamedTuple):
    """Scratch arrays. `weight` and `deviation` (weighted, and by target) are those of the node's rows."""

    weight: Array
    deviation: Array
    rank: Array
    place: Array
    words: Array
    before: Array
    value: Array
    sums: Array
    gain: Array


def node_for(n: int, targets: int) -> Node:
    numbers, words = np.zeros((2, n), np.uint32), np.zeros((2, n // 64 + 1), np.uint64)
    unsigned, sums = (numbers[0], numbers[1], words[0], words[1]), np.zeros((2, n))
    return Node(np.zeros(n), np.zeros((targets, n)), *unsigned, np.zeros(n), sums, np.zeros(n))


@inner
def best_cut(
    ranks: Array, values: Array, j: Any, rows: Array, total: float, leaf: int, best: float, node: Node
) -> tuple[float, float]:
    """The gain and the threshold of the best cut on input `j`, if that beats `best`.

    The gain is 0 if it does not, and -1 if the input is constant. Of tied cuts the lowest wins.
    """
    weight, deviation, _, place, _, _, value, sums, gain = node
    size = len(rows)
    _order(ranks, j, rows, node)
    for i in range(size):
        at = place[i]
        value[at], sums[0, at], sums[1, at] = values[j, rows[i]], weight[i], deviation[0, i]
    if value[0] == value[size - 1]:
        return -1.0, 0.0
    left = first = 0.0
    for at in range(size - leaf):
        left, first = left + sums[0, at], first + sums[1, at]
        sums[0, at], gain[at] = left, first * first
    for k in range(1, len(deviation)):
        for i in range(size):
            sums[1, place[i]] = deviation[k, i]
        further = 0.0
        for at in range(size - leaf):
            further += sums[1, at]
            gain[at] += further * further
    # The bits of numbers from 0 up are in their order, and unlike these they vectorise in a maximum.
    start, one, bits, most = np.uint64(leaf - 1), np.uint64(1), gain.view(np.int64), 0
    for at in range(start, np.uint64(size - leaf)):
        fall = gain[at] / (sums[0, at] * (total - sums[0, at]))
        # A cut that gains nothing is still made, as the next ones may.
        gain[at] = fall + 1e-300 if value[at] < value[at + one] else 0.0
    for at in range(start, np.uint64(size - leaf)):
        most = max(most, bits[at])
    bits[size - 1] = most
    largest = gain[size - 1]
    if not largest > best * (1 + 1e-11):
        return 0.0, 0.0
    at = start
    while gain[at] < largest * (1 - 1e-11):
        at += one
    # A value just halfway goes left, whatever the rounding in its units.
    middle = value[at] + (value[at + one] - value[at]) * (0.5 + 1e-9)
    return largest, middle if middle < value[at + one] else value[at]


@inner
def _order(ranks: Array, j: Any, rows: Array, node: Node) -> None:
    """Each row's place in the node's order: the number of its rows with a lower rank."""
    rank, place, words, before, size = node.rank, node.place, node.words, node.before, len(rows)
    for i in range(size):
        rank[i] = ranks[j, rows[i]]
    if size * size < 16 * len(words):
        for i in range(size):
            lower = np.uint32(0)
            for other in range(size):
                lower += np.uint32(rank[other] < rank[i])
            place[i] = lower
        return
    for word in range(len(words)):
        words[word] = 0
    for i in range(size):
        word, bit = word_and_bit(rank[i])
        words[word] |= bit
    count = np.uint64(0)
    for word in range(len(words)):
        before[word], count = count, count + ones_in(words[word])
    for i in range(size):
        word, bit = word_and_bit(rank[i])
        place[i] = before[word] + ones_in(words[word] & (bit - np.uint64(1)))
