"""Harrell's C, in time n log n."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simstudy.jit import inner, kernel
from simstudy.kernels.bits import ones_in, word_and_bit
from simstudy.losses import Array, ShareOfPairs

if TYPE_CHECKING:
    from simstudy.core.data import Data


class Concordance(ShareOfPairs):
    """Among the pairs whose shorter time is an event, the share where that row has the higher risk.

    A tie in risk counts one half. A row censored at the time of an event outlives it, and two events at one
    time are no pair.
    """

    name, needs, better, columns_used = "concordance", "risk", "higher", ("event",)
    _event: Array

    def __init__(self) -> None:
        pass

    def at(self, data: "Data", rows: Any = slice(None)) -> Self:
        bound = type(self)()
        bound._event = data.columns["event"][rows]
        return bound

    def score(self, y: Array, predictions: Array) -> Array:
        y, risks = y.copy(), predictions.copy()  # one layout, which is compiled once
        return _by_model(y, risks, self._event.copy(), y.argsort(), risks.argsort())


@kernel
def _by_model(y: Array, risks: Array, event: Array, by_time: Array, by_risk: Array) -> Array:
    scores = np.full(len(risks), np.nan)
    for model in range(len(risks) if len(y) else 0):
        if not np.isnan(risks[model, by_risk[model, -1]]):
            scores[model] = _concordance(y, risks[model], event, by_time, by_risk[model])
    return scores


@inner
def _concordance(y: Array, risk: Array, event: Array, by_time: Array, by_risk: Array) -> float:
    """From the longest time down, each event counts the rows so far by their places in the order of risk."""
    n = len(y)
    place, lowest, beyond = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    low, high = 0, n
    for at in range(n):
        row, mirror = by_risk[at], by_risk[n - 1 - at]
        low = low if risk[row] == risk[by_risk[max(at - 1, 0)]] else at
        high = high if risk[mirror] == risk[by_risk[min(n - at, n - 1)]] else n - at
        place[row], lowest[row], beyond[mirror] = at, low, high
    # A bit for each place, and a Fenwick tree of the words' counts.
    words, tree = np.zeros(n // 64 + 1, np.uint64), np.zeros(n // 64 + 2, np.int64)
    halves = pairs = seen = 0
    stop = n
    while stop:
        first = stop - 1
        while first and y[by_time[first - 1]] == y[by_time[first]]:
            first -= 1
        for at in range(first, stop):
            if not event[by_time[at]]:
                seen += _add(words, tree, place[by_time[at]])
        for at in range(first, stop):
            if event[by_time[at]]:
                halves += _below(words, tree, lowest[by_time[at]]) + _below(words, tree, beyond[by_time[at]])
                pairs += seen
        for at in range(first, stop):
            if event[by_time[at]]:
                seen += _add(words, tree, place[by_time[at]])
        stop = first
    return halves / (2 * pairs) if pairs else np.nan


@inner
def _add(words: Array, tree: Array, place: int) -> int:
    word, bit = word_and_bit(place)
    words[word] |= bit
    node = place // 64 + 1
    while node < len(tree):
        tree[node] += 1
        node += node & -node
    return 1


@inner
def _below(words: Array, tree: Array, place: int) -> int:
    word, bit = word_and_bit(place)
    count, node = np.int64(ones_in(words[word] & (bit - np.uint64(1)))), place // 64
    while node:
        count += tree[node]
        node &= node - 1
    return count  # type: ignore[return-value]
