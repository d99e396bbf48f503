import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import simstudy as ss
from simstudy.engine.identity.fingerprint import Fingerprinter
from simstudy.settings import Component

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
    return Fingerprinter().facets({"it": value})


def model_facets(project, old="", new=""):
    project.write("helpers", HELPERS.replace(old, new))
    project.write("late", LATE.replace(old, new))
    return facets({"nested": [project.load("model", MODEL.replace(old, new)).Model()]})


@pytest.mark.parametrize("old", ["SCALE = 2", "arange(3", *map(str, range(10, 20))])
def test_every_edit_that_can_change_results_is_noticed(project, old):
    assert model_facets(project) != model_facets(project, old, old + "0")


@pytest.mark.parametrize(
    ("old", "new"),
    [("UNUSED = 1", "UNUSED = 2"), ("a comment", "more"), ("class ", "\n\nclass "), ("20", "21")],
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
        prints.facets({{"first": __import__("model").even}})
        assert prints.facets({{"it": {{"nested": [Model()]}}}}) == {here!r}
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


def test_built_ins_count_revisions_of_all_bases_and_data_files(tmp_path):
    base = type("Base", (Component,), {"__module__": "simstudy.made_up", "revision": 1})

    @dataclass
    class Table(base):
        path: str
        revision = 5

        def data_files(self):
            return [self.path]

    Table.__module__ = "simstudy.made_up"
    (file := tmp_path / "table.csv").write_text("1")
    seen = [facets(Table(str(file)))]
    file.write_text("2")
    seen.append(facets(Table(str(file))))
    base.revision = 2
    seen.append(facets(Table(str(file))))
    assert seen[0] != seen[1] != seen[2]


def test_library_objects_count_settings_state_and_version():
    def values(number):
        tree = DecisionTreeRegressor(max_depth=number)
        fitted = DecisionTreeRegressor(random_state=0).fit([[0], [1]], [0, number])
        frame = pd.DataFrame({"a": [number], "b": ["text"]})
        return tree, make_pipeline(tree), fitted, frame, stats.expon(scale=number), np.full(20_000, number)

    first = list(map(facets, values(1)))
    np.random.rand()  # noqa: NPY002
    assert first == list(map(facets, values(1)))
    assert all(one != facets(other) for one, other in zip(first, values(2), strict=True))
    assert "sklearn" in first[0]["it._version_"]


def test_changes_are_recomputed_with_their_reason_and_old_work_is_kept(project, capsys):
    source = "def f(rng, path, k=1):\n    return {'x': k * float(open(path).read())}\n"

    def run(text=source, content="1", k=1):
        (project.folder / "data.txt").write_text(content)
        function = functools.partial(project.load("mine", text).f, path="data.txt", k=k)
        results = ss.simulate(function, replicates=3, n_jobs=1, output="out")
        return results.x.mean().item(), results.attrs["reused"], capsys.readouterr().err.partition("\n")[0]

    assert run()[:2] == (1, 0)
    assert run(content="2") == (2, 0, "Recomputing f: the data file of settings.path changed.")
    assert run(content="2", k=3) == (6, 0, "Recomputing f: settings.k changed from its default to 3.")
    assert run(source.replace("*", "+"), "2", 3) == (5, 0, "Recomputing f: the code of function changed.")
    assert run()[:2] == (1, 3)
