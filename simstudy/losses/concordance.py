"""Harrell's C, in time n log n."""

from functools import lru_cache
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
    _turns: Array

    def __init__(self) -> None:
        pass

    def at(self, data: "Data", rows: Any = slice(None)) -> Self:
        bound = type(self)()
        bound._turns = _turns(data)[rows]
        return bound

    def score(self, y: Array, predictions: Array) -> Array:
        risks = predictions.copy()  # one layout, which is compiled once
        return _by_model(self._turns, risks, risks.argsort())


@lru_cache(maxsize=1)
def _turns(data: "Data") -> Array:
    """From the longest time down, an even number for its censored rows and the next for its events."""
    return np.asarray(2 * np.unique(-data.y, return_inverse=True)[1] + data.columns["event"])


@kernel
def _by_model(turns: Array, risks: Array, by_risk: Array) -> Array:
    scores, last = np.full(len(risks), np.nan), 0
    for turn in turns:
        last = max(last, turn)
    places, by_time = np.zeros(last + 2, np.int64), np.empty(len(turns), np.int64)
    for turn in turns:
        places[turn + 1] += 1
    for turn in range(last):
        places[turn + 1] += places[turn]
    for row, turn in enumerate(turns):
        by_time[places[turn]] = row
        places[turn] += 1
    for model in range(len(risks) if len(turns) else 0):
        if not np.isnan(risks[model, by_risk[model, -1]]):
            scores[model] = _concordance(turns, risks[model], by_time, by_risk[model])
    return scores


@inner
def _concordance(turns: Array, risk: Array, by_time: Array, by_risk: Array) -> float:
    """Each event counts the rows of earlier turns by their places in the order of risk."""
    n = len(turns)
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
    for at in range(n):
        row = by_time[at]
        if turns[row] & 1:
            halves += _below(words, tree, lowest[row]) + _below(words, tree, beyond[row])
            pairs += seen
        if at + 1 < n and turns[by_time[at + 1]] != turns[row]:
            while seen <= at:
                seen += _add(words, tree, place[by_time[seen]])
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
