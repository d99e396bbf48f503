"""Random numbers that depend on a key alone, so that leaving out one branch of a tree changes no other."""

from typing import Any

import numpy as np

from simstudy.jit import inner, kernel


@inner
def child_key(key: Any, number: Any) -> Any:
    """The SplitMix64 generator's output at this place in the sequence that starts at `key`."""
    mixed = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inner
def below(key: Any, count: Any) -> Any:
    """A whole number under `count`, which is under 2^27, with chances that are equal to 1 in 1,000."""
    return ((key >> np.uint64(27)) * np.uint64(count)) >> np.uint64(37)


@kernel
def child_keys(key: Any, count: int) -> Any:
    keys = np.empty(count, np.uint64)
    for number in range(count):
        keys[number] = child_key(child_key(key, 0), number)
    return keys
