"""Public classes and functions document their parameters and results, and all examples run."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

import simstudy as ss
from simstudy.analysis.measures import MEASURES, MeasureName
from simstudy.dgps.shared.curves import CURVES, CurveName

PACKAGE = Path(ss.__file__).parent
MODULES = ["dgps", "estimators", "methods", "analysis", "report", "expected", "testing"]
#: Users call the methods of these. Those of a component are documented once, in its base class.
CALLED = [ss.analysis.MonteCarlo, ss.analysis.Claim, ss.report.Page, ss.report.Report, ss.report.Table]


def exported(module):
    """The names in `__all__`; without that, the public names that the module itself defines."""
    if hasattr(module, "__all__"):
        return module.__all__
    own = [name for name, x in vars(module).items() if getattr(x, "__module__", None) == module.__name__]
    return [name for name in own if not name.startswith("_")]


def public_objects():
    for module in [ss, *(import_module(f"simstudy.{name}") for name in MODULES)]:
        for name in exported(module):
            each = getattr(module, name)
            if inspect.isclass(each) or inspect.isfunction(each):
                yield pytest.param(each, id=f"{module.__name__}.{name}")
    for kind in CALLED:
        for name, member in vars(kind).items():
            if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, classmethod)):
                yield pytest.param(getattr(kind, name), id=f"{kind.__name__}.{name}")


def section(docstring, heading):
    """The indented lines under a heading."""
    found = re.search(rf"^{heading}:\n((?: .*\n|\n)*)", docstring + "\n", re.MULTILINE)
    return found[1] if found else ""


def described(docstring):
    """The names under `Args:`. One entry may describe several, as in "low, high: The limits."."""
    entries = re.findall(r"^    ([*\w][*\w, ]*):\s+\S", section(docstring, "Args"), re.MULTILINE)
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


def signature_of(documented):
    try:
        return inspect.signature(documented)
    except ValueError:  # An exception without a constructor of its own has none.
        return inspect.Signature()


@pytest.mark.parametrize("documented", list(public_objects()))
def test_parameters_and_result_are_documented(documented):
    docstring, signature = inspect.cleandoc(documented.__doc__ or ""), signature_of(documented)
    assert docstring, "it has no docstring"
    parameters = set(signature.parameters) - {"self"}
    missing, stale = parameters - described(docstring), described(docstring) - parameters
    assert not missing, f"Args: lacks {sorted(missing)}"
    if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        assert not stale, f"Args: names {sorted(stale)}, which it does not take"
    if not inspect.isclass(documented) and signature.return_annotation not in (None, "None"):
        assert section(docstring, "Returns").strip(), "Returns: is missing"


@pytest.mark.parametrize(("choices", "table"), [(MeasureName, MEASURES), (CurveName, CURVES)])
def test_an_editor_offers_exactly_the_choices_that_work(choices, table):
    assert get_args(choices) == tuple(table)


def modules_with_examples():
    for path in sorted(PACKAGE.rglob("*.py")):
        if re.search(r"^\s*>>> ", path.read_text(encoding="utf-8"), re.MULTILINE):
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, failures = doctest.DocTestRunner(verbose=False), []
    for test in doctest.DocTestFinder().find(import_module(name), extraglobs={"ss": ss, "np": np}):
        runner.run(test, out=failures.append)
    assert runner.tries, "doctest found none of its examples"
    assert not failures, "".join(failures)
