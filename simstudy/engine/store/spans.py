"""Sets of replicates, as sorted lists of half-open intervals."""

from bisect import bisect_right
from collections.abc import Iterable

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, stop in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(stop, result[-1][1])
        else:
            result.append((start, stop))
    return result


def without(spans: Iterable[Span], removed: list[Span]) -> list[Span]:
    """What is left of `spans`; `removed` must be merged."""
    result = []
    for start, stop in spans:
        index = bisect_right(removed, start, key=lambda span: span[1])
        while index < len(removed) and removed[index][0] < stop:
            if start < removed[index][0]:
                result.append((start, removed[index][0]))
            start, index = removed[index][1], index + 1
        if start < stop:
            result.append((start, stop))
    return result


def common(spans: list[Span], others: list[Span]) -> list[Span]:
    return without(spans, without(spans, others))


def total(spans: Iterable[Span]) -> int:
    return sum(stop - start for start, stop in spans)


def share(replicates: int, cell: int, shards: int, shard: int) -> list[Span]:
    """A shard's replicates of one cell.

    Every shard gets stripes of every cell, all along its replicates. So shards take equally long
    whatever the cells cost, and also when the first replicates are stored already.
    """
    if shards == 1:
        return [(0, replicates)]
    width = max(1, replicates // (16 * shards))
    stripes = -(-replicates // width)
    first = (shard - cell * stripes) % shards
    return [
        (stripe * width, min(replicates, (stripe + 1) * width)) for stripe in range(first, stripes, shards)
    ]
