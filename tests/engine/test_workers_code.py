"""Users' code gives the same in a worker as in the calling process."""

import random
import sys

import numba
import numpy as np
import pytest
from scipy.stats import qmc

import simstudy as ss
from simstudy.errors import InputError

HELPERS = """
import sys, threading

def as_patsy_does(formula):
    return eval(formula.partition("~")[2], sys._getframe(1).f_globals, {"x": 1.0})

LOCK, SCALE = threading.Lock(), 2

def twice(x):
    with LOCK:
        return SCALE * x
"""
SCRIPT = """
import dataclasses, enum, functools, sys, xml.dom.minidom
import numpy as np, pandas as pd
import helpers
import simstudy as ss

CUT, UNSENDABLE = 1.5, (each for each in "abc")
helpers.SCALE = 3

class Kind(enum.Enum):
    ONE = 1

@dataclasses.dataclass
class Base:
    kind: Kind = Kind.ONE

class Child(Base):
    def __init__(self):
        super().__init__()

@functools.cache
def factorial(n):
    return n * factorial(n - 1) if n else 1

def shifted(x):
    return x + CUT

def counter():
    count = 0
    def add(times):
        nonlocal count
        count += 1
        return times and add(times - 1)
    def take():
        nonlocal count
        count, taken = 0, count
        return taken
    return add, take

add, take = counter()

def formula(rng, data, term="np.exp"):
    return {"x": helpers.as_patsy_does(f"y ~ shifted({term}(x))")}

def query(rng, data):
    return {"x": len(pd.DataFrame({"a": [1, 2, 3]}).query("a > @CUT"))}

def lazy(rng, data):
    from late import value
    return {"x": value() + helpers.twice(1)}

def structures(rng, data):
    add(2)
    nodes = xml.dom.minidom.parseString("<a/>").childNodes
    return {"x": take() + factorial(3) + Child().kind.value + len(nodes)}

def by_name(rng, data):
    return {"x": getattr(sys.modules[__name__], "shif" + "ted")(1)}

import late
for name in ("late", "helpers"):
    text = open(f"{name}.py").read()
    open(f"{name}.py", "w").write(text.replace("return", "return 100 +"))
for analyses in ([formula], [query], [lazy, structures], [by_name]):
    named = {each.__name__: each for each in analyses}
    here, there = (ss.simulate(lambda rng: 0, named, replicates=1, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert not here.status.any() and here.x.equals(there.x), (named, here, there)
"""


def test_formulas_imports_and_closures_of_a_script_work_in_workers(project):
    project.write("helpers", HELPERS)
    project.write("late", "def value():\n    return 5\n")
    project.write("script", SCRIPT)
    process = project.start("script.py")
    assert process.wait() == 0, process.stderr.read()


class Refitted:
    """Like a fitted statsmodels model, it evaluates its formula anew whenever it is unpickled."""

    def __init__(self):
        self.formula, self.value = "y ~ halved(3)", 0

    def __setstate__(self, state):
        self.value = eval(state["formula"].partition("~")[2], sys._getframe(2).f_globals)


def halved(x):
    return x / 2


def test_a_formula_finds_its_terms_while_a_model_is_unpickled():
    model = Refitted()
    assert ss.simulate(lambda rng: {"x": model.value}, replicates=1, n_jobs=2).x.item() == 1.5


GENERATORS = """
import functools, random
from random import gauss
import numpy as np
from scipy import stats

FIRST, SECOND = np.random.default_rng(42), np.random.default_rng(42)
LEGACY, OWN = np.random.RandomState(1), random.Random(1)
LAW = stats.norm()
LAW.random_state = np.random.default_rng(3)
random.seed(1)

@functools.cache
def made_on_first_use():
    return np.random.default_rng(5)

def f(rng):
    draws = FIRST.normal(), SECOND.normal(), LEGACY.randn(), OWN.gauss(), gauss(), LAW.rvs()
    return {"x": [*draws, made_on_first_use().normal()]}
"""


def test_own_generators_give_distinct_replicates_however_the_work_is_divided(project, same):
    module = project.load("mine", GENERATORS)
    job = ss.Simulation(module.f, replicates=300)
    results = job.run(n_jobs=2)
    assert len(np.unique(results.x)) == results.x.size == 2100
    assert np.abs(np.corrcoef(results.x.T) - np.eye(7)).max() < 4.5 / np.sqrt(300)
    for shard in range(3):
        job.run(n_jobs=1, output="out", shards=3, shard=shard)
    same(collected := job.run(n_jobs=1, output="out"), results)
    assert collected.attrs["computed"] == 0
    np.testing.assert_array_equal(job.replay(0, 17)["f"]["x"], results.x[17])
    assert (module.FIRST.random(), random.random()) == (
        np.random.default_rng(42).random(),
        random.Random(1).random(),
    )


def test_spawning_from_an_own_seed_is_refused():
    seeds = np.random.SeedSequence(1)
    with pytest.raises(InputError, match=r"rng\.spawn"):
        ss.simulate(lambda rng: {"x": np.random.default_rng(seeds.spawn(1)[0]).random()}, n_jobs=1)


def test_a_shared_quasi_random_sequence_is_refused():
    sequence = qmc.Sobol(2, seed=1)
    with pytest.raises(InputError, match=r"qmc\.Sobol\(2, rng=rng\)"):
        ss.simulate(lambda rng: {"x": sequence.random(4).mean()}, n_jobs=1)


def test_a_cached_function_may_not_draw_from_a_shared_generator(project):
    module = project.load("mine", GENERATORS + "beta = functools.cache(lambda p: FIRST.random(p))")
    with pytest.raises(InputError, match="cached and draws from FIRST"):
        ss.simulate(lambda rng: {"x": module.beta(2)}, n_jobs=1)


def test_numbas_generators_are_keyed():
    draw = numba.njit(lambda: (np.random.random(), random.random()))  # noqa: NPY002
    job = ss.Simulation(lambda rng: {"x": draw()}, replicates=50)
    results = job.run(n_jobs=1)
    assert len(np.unique(results.x)) == 100
    np.testing.assert_array_equal(*job.replay(0, 17).popitem()[1].values(), results.x[17])


NOISE = np.random.default_rng(0)


class Noisy:
    n = 12

    def sample(self, rng, n):
        return ss.Data(NOISE.normal(size=(n, 1)), np.random.randn(n) + random.random())  # noqa: NPY002

    def fit(self, X, y):
        self.level = y.mean() + NOISE.normal() + random.random()

    def predict(self, X):
        return np.full(len(X), self.level)


def test_shared_fits_and_test_samples_do_not_depend_on_who_asks_first():
    def run(estimators, methods):
        return ss.Study(Noisy(), estimators, methods, replicates=4, test_size=20).run(n_jobs=1)

    alone = run({"noisy": Noisy()}, {"apparent": ss.methods.Apparent()})
    models = {"ols": ss.estimators.OLS(), "noisy": Noisy()}
    together = run(models, {"cv": ss.methods.KFold(3), "apparent": ss.methods.Apparent()})
    for name in ("estimate", "Err_T"):
        np.testing.assert_array_equal(
            together[name].sel(model="noisy").values.reshape(4, -1)[:, -1], alone[name].values.ravel()
        )
        assert len(np.unique(alone[name])) == 4


def test_a_method_that_a_subclass_names_again_stays_its_own(same):
    class Shuffled(ss.dgps.Linear):
        conditional = ss.dgps.Linear.conditional

        def sample(self, rng, n):
            return super().sample(rng, n).take(rng.permutation(n))

    study = ss.Study(Shuffled(9, 1), {"ols": ss.estimators.OLS()}, {}, replicates=2, test_size=9)
    same(study.run(n_jobs=1), there := study.run(n_jobs=2))
    assert there["Err_in"].notnull().all()
