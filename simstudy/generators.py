"""Keys the generators that users' code draws from in place of its `rng`, so that no replicate repeats."""

import functools
import os
import pickle
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import get_bit_generator, set_bit_generator  # type: ignore[attr-defined]

from simstudy.settings import digest, global_generator

_GOLDEN, _MASK = 0x9E3779B97F4A7C15F39CC0605CEDC835, 2**128 - 1
#: By name, the generators of the user's own that the work in hand draws from.
_in_use: Mapping[str, Any] = {}
#: Stands for the generators behind `np.random` and `random` in code that numba has compiled.
COMPILED = object()


def python_generator() -> random.Random:
    """The one behind the functions of the module `random`."""
    generator: random.Random = random.random.__self__  # type: ignore[attr-defined]
    return generator


def generator_in(value: Any) -> Any:
    """What holds the state, if the value is a source of random numbers that has one."""
    if isinstance(value, np.random.Generator):
        return value.bit_generator
    if _is_sequence(value):
        return value
    kinds = np.random.BitGenerator | np.random.RandomState | np.random.SeedSequence | random.Random
    return value if isinstance(value, kinds) and not isinstance(value, random.SystemRandom) else None


def unkeyable_draws(generator: Any) -> int:
    """The generators that it has spawned, or the points that a quasi-random sequence has given."""
    if _is_sequence(generator):
        return int(generator.num_generated)
    return int(getattr(getattr(generator, "seed_seq", generator), "n_children_spawned", 0))


def state_of(generator: Any) -> bytes:
    if generator is COMPILED or _is_sequence(generator):
        return os.urandom(8) if generator is COMPILED else b""  # numba's cannot be read, so counts as moved
    if isinstance(generator, random.Random):
        return pickle.dumps(generator.getstate())
    is_legacy = isinstance(generator, np.random.RandomState)
    return pickle.dumps(generator.get_state(legacy=False) if is_legacy else generator.state)


def restore(generator: Any, saved: bytes) -> None:
    if generator is COMPILED:
        return
    state = pickle.loads(saved)
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.state = state


def keying(key: bytes, own: Mapping[str, Any]) -> Callable[[int], None]:
    """A function that sets NumPy's global generator, and those in `own`, to the streams of a replicate.

    `np.random.seed` takes longer than a cheap replicate, so this swaps in a generator with a small state.
    """
    base = int.from_bytes(key)
    words = {"state": 0, "inc": int.from_bytes(digest(key.hex())) | 1}
    state: Any = {"bit_generator": "PCG64DXSM", "state": words, "has_uint32": 0, "uinteger": 0}
    bits = np.random.PCG64DXSM(0)

    def rekey(replicate: int) -> None:
        global _in_use
        words["state"], _in_use = (base + replicate * _GOLDEN) & _MASK, own
        bits.state = state
        set_bit_generator(bits)  # also drops the spare normal deviate that the global generator caches
        if own:
            _seed(own, words["state"])

    return rekey


@contextmanager
def keyed(seed: int) -> Iterator[None]:
    """For work that is shared, whose draws must not depend on who asked for it first."""
    previous, states = get_bit_generator(), [(each, state_of(each)) for each in _in_use.values()]
    set_bit_generator(np.random.PCG64DXSM(seed))
    _seed(_in_use, seed)
    try:
        yield
    finally:
        set_bit_generator(previous)
        for generator, state in states:
            restore(generator, state)


@contextmanager
def handed_back() -> Iterator[None]:
    """Leave NumPy's global generator as the caller had it."""
    global _in_use
    bits, state, in_use = get_bit_generator(), state_of(global_generator()), _in_use
    try:
        yield
    finally:
        set_bit_generator(bits)
        restore(global_generator(), state)
        _in_use = in_use


def _seed(generators: Mapping[str, Any], seed: int) -> None:
    for name, generator in generators.items():
        entropy = digest([name, seed])
        if generator is COMPILED:
            _compiled_seeder()(seed % 2**32)
        elif isinstance(generator, random.Random):
            generator.seed(int.from_bytes(entropy))
        elif isinstance(generator, np.random.RandomState):
            generator.seed(np.frombuffer(entropy, np.uint32))
        else:
            generator.state = type(generator)(int.from_bytes(entropy)).state


def _is_sequence(value: Any) -> bool:
    stats = sys.modules.get("scipy.stats")
    return stats is not None and isinstance(value, stats.qmc.Sobol | stats.qmc.Halton)


@functools.cache
def _compiled_seeder() -> Callable[[int], None]:
    from simstudy.jit import kernel

    @kernel
    def seed_both(seed: int) -> None:
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed ^ 0x9E3779B9)

    return seed_both
