import cmath
import functools
import itertools
import math
import operator
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse, stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import simstudy as ss
from simstudy.core.estimator import Estimator
from simstudy.engine.identity.fingerprint import Fingerprinter
from simstudy.engine.identity.origin import is_users

MODEL = """
import functools
import numpy as np
import helpers

SCALE = 2
TABLE = np.arange(3)
UNUSED = 1

def make(offset):
    return lambda x: x + offset

shift = make(10)

@functools.cache
def cached(n):
    return n * 11 if n else even(n)

def even(n):
    return cached(n - 12)

class Base:
    def predict(self, x):
        from late import finish
        return finish([helpers.twice(each) * 13 for each in x])

class Model(Base):
    depth = 14

    def __init__(self, alpha=15):
        self.alpha = alpha

    @property
    def size(self):
        return 16

    @staticmethod
    def fit(x, tolerance=17):
        return shift(x) * SCALE + TABLE + cached(1)  # a comment
"""
HELPERS = "def twice(x):\n    return 18 * x\n\ndef other():\n    return 20\n"
LATE = "def finish(x):\n    return x * 19\n"


def facets(value):
    return Fingerprinter().reach({"it": value}).facets


def model_facets(project, old="", new=""):
    project.write("helpers", HELPERS.replace(old, new))
    project.write("late", LATE.replace(old, new))
    return facets({"nested": [project.load("model", MODEL.replace(old, new)).Model()]})


@pytest.mark.parametrize("old", ["SCALE = 2", "arange(3", *map(str, range(10, 20))])
def test_every_edit_that_can_change_results_is_noticed(project, old):
    assert model_facets(project) != model_facets(project, old, old + "0")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("UNUSED = 1", "UNUSED = 2"), ("a comment", "more"), ("class ", "\n\nclass "), ("20", "21")),
        *(
            ("each", "item"),
            ("def even(n):", "def even(n):\n    'Says what.'"),
            ("    depth", "    'Doc.'\n    depth"),
        ),
        ("return cached(n - 12)", "pass\n    return cached(\n        n - 12\n    )"),
    ],
)
def test_other_edits_are_not(project, old, new):
    assert model_facets(project) == model_facets(project, old, new)


def test_another_process_agrees(project):
    here = model_facets(project)
    project.write(
        "check",
        f"""
        from model import Model
        from simstudy.engine.identity.fingerprint import Fingerprinter
        prints = Fingerprinter()
        prints.reach({{"first": __import__("model").even}})
        assert prints.reach({{"it": {{"nested": [Model()]}}}}).facets == {here!r}
        """,
    )
    process = project.start("check.py", PYTHONHASHSEED="7")
    assert process.wait() == 0, process.stderr.read()


def test_notebook_definitions_count():
    def defined(body):
        scope = {"__name__": "__main__"}
        exec(f"def helper(): return {body}\ndef f(rng): return helper()", scope)
        return facets(scope["f"])

    assert defined(1) == defined(1) != defined(2)


def test_loaded_code_counts_and_is_what_workers_run(project):
    source = "def f(rng):\n    return {'x': 1}\n"
    module = project.load("edited", source)
    before = facets(module.f)
    project.write("edited", source.replace("1", "2"))
    assert facets(module.f) == before
    assert ss.simulate(module.f, replicates=1, n_jobs=2).x.item() == 1


def test_built_ins_count_the_revisions_of_all_bases_and_a_fit(monkeypatch):
    ridge = ss.estimators.Ridge()
    seen = [facets(ridge)]
    for kind in (ss.estimators.Ridge, Estimator):
        monkeypatch.setattr(kind, "revision", kind.revision + 1, raising=False)
        seen.append(facets(ridge))
    seen += [facets(ridge.fit([[0], [1]], [0, y])) for y in (1, 2)]
    assert len(set(map(str, seen))) == 5


def fitted(model, number):
    X = np.random.default_rng(0).normal(size=(40, 2))
    return model.fit(X, number * X[:, 0])


@pytest.mark.parametrize(
    "make",
    [
        lambda number: DecisionTreeRegressor(max_depth=number),
        lambda number: DecisionTreeRegressor(max_features=[1, 1.0][number - 1]),
        lambda number: make_pipeline(DecisionTreeRegressor(max_depth=number)),
        lambda number: fitted(DecisionTreeRegressor(random_state=0), number),
        lambda number: fitted(KNeighborsRegressor(), number),
        lambda number: fitted(HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=5), number),
        lambda number: fitted(GridSearchCV(Ridge(), {"alpha": [1, 2]}), number),
        lambda number: pd.DataFrame({"a": [number], "b": ["text"]}),
        lambda number: pd.DataFrame({f"a{number}": [1]}),
        lambda number: pd.Series([1], index=[number]),
        lambda number: pd.Series(["a"], dtype=pd.CategoricalDtype([["a", "b"], ["b", "a"]][number - 1])),
        lambda number: pd.Series(pd.to_datetime([f"2020-01-0{number}"], utc=True)),
        lambda number: stats.expon(scale=number),
        lambda number: sparse.csr_array([[0, number]]),
        lambda number: np.full(20_000, number),
        lambda number: np.ma.array([1, 2], mask=[number - 1, 0]),
        lambda number: dict.fromkeys(["ab", "ba"][number - 1]),
        lambda number: [np.polyfit, np.polynomial.polynomial.polyfit][number - 1],
        lambda number: [math.log, cmath.log][number - 1],
        lambda number: [np.linalg.solve, linalg.solve][number - 1],
        lambda number: [np.exp, np.log][number - 1],
        lambda number: [ss.dgps.Logistic, ss.estimators.Logistic][number - 1],
        lambda number: operator.itemgetter(number),
        lambda number: re.compile(str(number)),
        lambda number: [lambda a, b: a - b, lambda b, a: b - a][number - 1],
    ],
)
def test_objects_are_told_apart_by_full_name_and_whole_state(make):
    first = facets(make(1))
    np.random.rand()  # noqa: NPY002
    assert first == facets(make(1)) != facets(make(2))


@pytest.mark.parametrize(
    "source",
    [
        "def f(rng, name='fit'): return getattr(helpers, name)()",
        "def g(config): return config.SIGMA\ndef f(rng): return g(helpers)",
        "ALL = {'a': helpers}\ndef f(rng): return ALL['a'].fit()",
        "from helpers import fit\ndef f(rng): return globals()['fi' + 't']()",
        "from helpers import fit\ndef f(rng): return getattr(sys.modules[__name__], 'fit')()",
        "from helpers import SIGMA\ndef f(rng, frame): return frame.query('x > @SIGMA')",
        "from helpers import fit\nFORMULA = 'y ~ fit(x)'\ndef f(rng, ols): return ols(FORMULA)",
        "from helpers import fit\ndef f(rng, ols, term='fit'): return ols(f'y ~ {term}(x)')",
        "def f(rng, ols): return ols('y ~ helpers.fit(x)')",
        "def f(rng): return importlib.import_module('helpers').fit()",
        "def f(rng):\n    import helpers as late\n    return late.SIGMA",
    ],
)
def test_code_that_cannot_be_followed_still_counts(project, source):
    seen = []
    for value in (3, 3, 7):
        project.write("helpers", f"SIGMA = {value}\ndef fit(): return {value}\n")
        seen.append(facets(project.load("mine", f"import helpers, importlib, sys\n{source}").f))
    assert seen[0] == seen[1] != seen[2]


def test_renamed_closure_variables_and_the_environment_do_not_count(project, monkeypatch):
    source = (
        "from os import environ\ndef f(rng):\n    A, m = 1, 2\n    return (lambda: A - m + len(environ))()"
    )
    before = facets(project.load("mine", source).f)
    monkeypatch.setenv("JOB_NUMBER", "17")
    assert facets(project.load("mine", source.replace("A", "z")).f) == before
    assert facets(project.load("mine", source.replace("A - m", "m - A")).f) != before


def test_changes_are_recomputed_with_their_reason_and_old_work_is_kept(project, capsys):
    source = "CUT = 0\ndef f(rng, path, k=1):\n    return {'x': k * float(open(path).read()) - CUT}\n"

    def run(text=source, content="1", k=1):
        (project.folder / "data.txt").write_text(content)
        function = functools.partial(project.load("mine", text).f, path="data.txt", k=k)
        results = ss.simulate(function, replicates=3, n_jobs=1, output="out")
        return results.x.mean().item(), results.attrs["reused"], capsys.readouterr().err.partition("\n")[0]

    assert run()[:2] == (1, 0)
    assert run(content="2") == (2, 0, "Recomputing f: the file data.txt changed.")
    assert run(content="2", k=3) == (6, 0, "Recomputing f: k changed from its default to 3.")
    assert run(source.replace("*", "+"), "2", 3) == (5, 0, "Recomputing f: the code of f changed.")
    edited = source.replace("*", "+").replace("= 0", "= 1")
    assert run(edited, "2", 3) == (4, 0, "Recomputing f: the value of CUT changed.")
    assert run()[:2] == (1, 3)


def test_what_running_leaves_behind_in_the_process_does_not_count(tmp_path):
    calls = []

    def counting(rng):
        calls.append(1)
        return {"x": rng.random()}

    runs = [ss.simulate(counting, replicates=5, n_jobs=1, output=tmp_path) for _ in range(3)]
    assert [each.attrs["computed"] for each in runs] == [5, 0, 0]


def test_parts_that_look_alike_share_no_work(tmp_path):
    def returning(value):
        hidden = itertools.repeat(value)
        stream = (each for each in hidden)  # a generator's state cannot be read
        return lambda rng, data: {"x": next(stream)}

    analyses = {"one": returning(1), "two": returning(2)}
    results = ss.simulate(lambda rng: 0, analyses, replicates=3, n_jobs=1, output=tmp_path)
    assert results.x.mean("replicate").values.tolist() == [1, 2]


@dataclass
class Resampled:
    rows: object
    n: int = 10

    def sample(self, rng, n):
        return ss.Data(rng.random((n, 1)), rng.random(n))


@pytest.mark.parametrize("size", [3, 20_000])
def test_a_table_is_stored_as_its_shape_and_digest(tmp_path, size):
    frame = pd.DataFrame({"id": [f"patient-{i}" for i in range(size)], "weight": 71234567.0})
    for index, table in enumerate([frame, frame.weight, frame.weight.to_numpy(), {"cohort": frame}]):
        models = {"ols": ss.estimators.OLS()}, {"loo": ss.methods.LOO()}
        study = ss.Study(Resampled(table), *models, replicates=2, test_size=10)
        simulation = ss.Simulation(functools.partial(lambda rng, rows: {"x": 1}, rows=table), replicates=2)
        for job in (study, simulation):
            results = job.run(n_jobs=1, output=tmp_path / str(index))
            assert f'"shape": [{size}' in results.attrs["config"]
            stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file())
            assert not re.search(b"patient-|71234567", stored)


def test_what_pip_installed_in_any_folder_is_a_library(tmp_path, monkeypatch):
    (tmp_path / "targeted-1.dist-info").mkdir()
    (tmp_path / "targeted-1.dist-info" / "RECORD").write_text("targeted.py,sha256=0,0\n")
    for name in ("targeted", "beside_it"):
        (tmp_path / f"{name}.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert (is_users("targeted"), is_users("beside_it")) == (False, True)
