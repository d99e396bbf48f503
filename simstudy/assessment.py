"""Estimates of prediction error for one real data set."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy import checks, defaults
from simstudy.adapters.data import encode, is_numeric
from simstudy.adapters.estimators import as_estimator
from simstudy.core.data import Data
from simstudy.core.dgp import DGP
from simstudy.core.estimator import FEW_CLASSES
from simstudy.core.method import is_built_in
from simstudy.engine.job import Job
from simstudy.errors import InputError
from simstudy.losses import as_loss
from simstudy.settings import describe
from simstudy.study.catalog import Catalog
from simstudy.study.cell import StudyCell, Wanted
from simstudy.study.design import Design, entries, mapping
from simstudy.study.study import request_for

if TYPE_CHECKING:
    import xarray as xr


def assess(
    X: Any,
    y: Any,
    estimators: Mapping[str, Any] | None = None,
    methods: Mapping[str, Any] | None = None,
    loss: Any = None,
    seed: int = 0,
    level: float = 0.9,
    groups: Any = None,
    time: Any = None,
    comparisons: Mapping[str, Sequence[str]] | None = None,
    keep: Sequence[str] = (),
) -> "xr.Dataset":
    """Apply every method to every estimator. The arguments are as for `Study`.

    `X` and `y` are arrays or pandas objects, with categories and text labels if need be. The loss defaults to
    "zero_one" for classes and to "squared" otherwise; the estimators and methods to a few that suit the data.
    The splits depend only on `seed`, the number of rows, and any groups, time or strata.
    """
    classifiers = [
        as_estimator(each, f"estimators.{key}").classifier
        for key, each in mapping("estimators", estimators).items()
    ]
    data = encode(X, y, groups, time, _are_classes(y, loss, classifiers))
    if loss is None:
        loss = "zero_one" if data.classes and (not is_numeric(y) or all(classifiers)) else "squared"
    estimators = defaults.estimators(data) if estimators is None else estimators
    methods = defaults.methods(data) if methods is None else methods
    design = Design({}, _Given(data), entries("estimators", estimators), entries("methods", methods))
    if not design.methods:
        raise InputError("methods must name at least one method")
    _check_groups(design, data)
    catalog = Catalog([design], lambda _: data.X.shape, loss, comparisons)
    config = {"estimators": estimators, "methods": methods, "comparisons": comparisons, "rows": len(data)}
    job = _Assessment(design, catalog, Wanted(request_for(level, keep)), checks.whole("seed", seed))
    attrs = {"level": level, "config": json.dumps(describe(config, rows=False))}
    return job.run(n_jobs=1, attrs=attrs).isel(replicate=0, drop=True)


class _Given(DGP):
    def __init__(self, data: Data) -> None:
        self.data, self.n = data, len(data)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        return self.data

    def stream_settings(self) -> dict[str, int]:
        return {"n": self.n}


class _Assessment(Job):
    """A study of one cell and one replicate, without truths."""

    replicates = 1

    def __init__(self, design: Design, catalog: Catalog, wanted: Wanted, seed: int) -> None:
        self.design, self.catalog, self.wanted, self.seed = design, catalog, wanted, seed

    def cells(self, seed: int | str) -> list[StudyCell]:
        return [StudyCell(self.design, self.catalog, self.wanted, seed)]

    def frame(self) -> "xr.Dataset":
        import xarray as xr

        return xr.Dataset(coords=self.catalog.coordinates())


def _are_classes(y: Any, loss: Any, classifiers: list[bool]) -> bool:
    """Whether numbers in `y` stand for classes, as 1 and 2 do for a classifier or under 0-1 loss."""
    if not is_numeric(y) or np.iscomplexobj(y):
        return False
    values = np.unique(np.asarray(y, dtype=float))
    if len(values) < 2 or (len(values) > 2 and (values != np.round(values)).any()):
        return False
    if loss is None:
        return all(classifiers) and (len(values) == 2 or bool(classifiers))
    losses = [as_loss(each) for each in (loss if checks.is_list(loss) else [loss])]
    on_classes = any(
        each.on_classes and (len(values) <= FEW_CLASSES or not each.takes_density) for each in losses
    )
    return on_classes or any(classifiers)


def _check_groups(design: Design, data: Data) -> None:
    """Groups that nothing respects would leak between training and test rows unnoticed."""
    methods = [entry.component for entry in design.methods]
    by_group = [getattr(method, "unit", None) == "group" for method in methods]
    if data.groups is None:
        if any(by_group):
            raise InputError('a method has unit="group", but no groups were given')
        return
    may_use = any(by_group) or any(hasattr(method, "cv") or not is_built_in(method) for method in methods)
    tuning = any(hasattr(entry.component, "by") for entry in design.estimators)
    if not (may_use or tuning) and any(hasattr(method, "unit") for method in methods):
        raise InputError(
            'groups were given, but every method splits by row: set unit="group", or leave out groups'
        )
