"""Estimates of prediction error for one real data set."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy import checks
from simstudy.adapters.data import Readers, read, response_of
from simstudy.adapters.imputing import able_to_take, imputed
from simstudy.adapters.losses import as_loss, plain_loss
from simstudy.adapters.survival import observed, unpacked
from simstudy.core.data import Array, Data, ResponseName, require_present
from simstudy.core.dgp import DGP
from simstudy.core.estimator import Estimator
from simstudy.core.outcome import Outcome
from simstudy.core.problem import Reporting
from simstudy.core.response import Response
from simstudy.core.table import Table
from simstudy.engine.job import Job
from simstudy.errors import InputError, NotApplicable, SettingError, suggest
from simstudy.losses import SQUARED, ZERO_ONE, Loss
from simstudy.names import TERM
from simstudy.outcomes.structure import DegreesOfFreedom, term_names
from simstudy.responses import BINARY, Classes, Survival
from simstudy.settings import describe
from simstudy.study import defaults
from simstudy.study.account import CHANGES, account, missing_counts
from simstudy.study.catalog import Catalog
from simstudy.study.cell import StudyCell
from simstudy.study.design import Design, entries
from simstudy.study.study import Kept, reporting_for, with_structure

if TYPE_CHECKING:
    import xarray as xr

LOG = logging.getLogger("simstudy")

#: Up to so many whole numbers may be the codes of classes.
_MOST_CODES = 20


def assess(
    X: Any,
    y: Any,
    estimators: Mapping[str, Any] | None = None,
    methods: Mapping[str, Any] | None = None,
    loss: Any = None,
    seed: int = 0,
    level: float = 0.95,
    groups: Any = None,
    time: Any = None,
    comparisons: Mapping[str, Sequence[str]] | None = None,
    keep: Sequence[Kept] = (),
    *,
    response: ResponseName | Response | None = None,
    positive: Any = None,
    sample_weight: Any = None,
    event: Any = None,
    horizon: float | None = None,
) -> "xr.Dataset":
    """Apply every method to every estimator, on one real data set.

    Rows without a response are left out. Missing inputs are imputed within each training set for the
    built-in estimators. The default methods include `picked`, whose entry in `selection` is the best model
    with an error that allows for the picking.

    The splits depend only on `seed`, the number of rows, and any groups, time or strata.

    Args:
        X, y, response, groups, time, sample_weight, event: As for `Data`.
        estimators, methods: As for `Study`; by default a few that suit the data.
        loss: As for `Study`; by default "zero_one" for classes, "concordance" for survival, and
            "squared" otherwise.
        seed, level, comparisons, keep: As for `Study`.
        positive: Which of two classes is the positive one; by default the later in order. For survival it
            is the value of `event` that stands for an event, or a list of them, if that is not 1 or true.
        horizon: The time up to which "integrated_brier" scores. By default 80% of the observed times are
            below it.

    Returns:
        The results of a study, without truths or replicates. Its attribute `read` says what was read.
        For classes, `classes` lists the labels as JSON, and `positive` names the positive one of two.

    Example:
        >>> X = np.random.default_rng(0).random((40, 2))
        >>> assess(X, X[:, 0] > 0.5).attrs["positive"]
        'True'
    """
    columns = {"groups": groups, "time": time, "sample_weight": sample_weight, "event": event}
    given = unpacked(Data(X, y, response=response, **columns))
    noted = dict(getattr(X, "attrs", {}).get("read", {}))
    if (unanswered := _unanswered(given)).any():
        given = given.take(np.flatnonzero(~unanswered))
        noted["rows_left_out"] = noted.get("rows_left_out", {}) | {"no response": int(unanswered.sum())}
    named = [] if estimators is None else entries("estimators", estimators)
    if "event" in given.columns:
        noted["event_values"] = given.columns["event"]
        data, loss = _read_times(_tidied(given), loss, positive, horizon)
    elif horizon is not None:
        raise SettingError("horizon", horizon, "is for survival times, which need event")
    else:
        data, loss = _read(_tidied(given), [entry.estimator for entry in named], loss, positive)
    source = _Given(data)
    if estimators is None:
        imputed(data).require_complete()
        named = entries("estimators", estimators := defaults.estimators(data))
    outcomes: list[Outcome] = [DegreesOfFreedom()] if methods is None and len(named) > 1 else []
    methods = defaults.methods(data) if methods is None else methods
    design = Design({}, source, named, entries("methods", methods))
    if not design.methods:
        raise InputError("methods must name at least one method")
    catalog, reporting = Catalog([design], loss, comparisons), reporting_for(level, keep)
    if "controls" in reporting.keep:
        raise SettingError("keep", keep, "asks for controls, which only a study has")
    _require_used(design, catalog, data)
    names = {name: getattr(each, "name", None) for name, each in {"y": y, **columns}.items()}
    names["y"] = y.dtype.names[1] if getattr(getattr(y, "dtype", None), "names", None) else names["y"]
    facts = account(data, names, noted, catalog.losses)
    for name in (name for name in CHANGES if name in facts):
        LOG.warning("%s: %s.", name, facts[name])
    config = {"estimators": estimators, "methods": methods, "comparisons": comparisons, "rows": len(data)}
    attrs = {"level": level, "config": json.dumps(describe(config, rows=False)), "read": json.dumps(facts)}
    if isinstance(data.response, Classes):
        labels = data.response.labels.tolist()
        attrs |= {"classes": json.dumps(labels, default=str)} | (
            {"positive": str(labels[1])} if len(labels) == 2 else {}
        )
    job = _Assessment(
        design, catalog, reporting, with_structure([], reporting) + outcomes, checks.whole("seed", seed)
    )
    return job.run(n_jobs=1, attrs=attrs).isel(replicate=0, drop=True)


class _Given(DGP):
    def __init__(self, data: Data) -> None:
        self.data, self.n, self.incomplete = data, len(data), bool(missing_counts(data).any())

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        return self.data

    def stream_settings(self) -> dict[str, int]:
        return {"n": self.n}


@dataclass
class _Assessment(Job):
    """A study of one cell and one replicate, without truths."""

    design: Design
    catalog: Catalog
    reporting: Reporting
    outcomes: list[Outcome]
    seed: int
    replicates: int = 1

    def cells(self, seed: int | str) -> list[StudyCell]:
        return [StudyCell(self.design, self.catalog, seed, self.reporting, self.outcomes)]

    def frame(self) -> "xr.Dataset":
        import xarray as xr

        terms = {TERM: term_names([self.design.dgp.data])} if "coefficients" in self.reporting.keep else {}
        return xr.Dataset(coords=self.catalog.coordinates() | terms)


def _unanswered(data: Data) -> Array:
    import pandas as pd

    without_event = pd.isna(data.columns.get("event", data.y).reshape(len(data), -1)).any(axis=1)
    return np.asarray(pd.isna(data.y) | without_event)


def _tidied(data: Data) -> Data:
    """These are all the rows there are, so a level that none of them has needs no indicator."""
    if len(data) < 2:
        raise InputError(f"at least 2 rows are needed; got {len(data)}")
    ranks = {name: _ranks(name, data.columns[name]) for name in ("groups", "time") if name in data.columns}
    inputs = data.inputs.with_used_levels() if isinstance(data.inputs, Table) else data.inputs
    return data.changed(inputs=inputs, columns={**data.columns, **ranks})


def _ranks(name: str, values: Array) -> Array:
    import pandas as pd

    if values.size != len(values):
        raise InputError(f"{name} must be one column; got shape {values.shape}")
    require_present(name, values := values.ravel())
    if name == "time" and isinstance(values[0], str):
        raise InputError(
            f"time holds text such as {str(values[0])!r}, which has no order in time: give numbers or dates"
        )
    return np.asarray(pd.factorize(values, sort=True)[0])


def _read(data: Data, estimators: list[Estimator], loss: Any, positive: Any) -> tuple[Data, Any]:
    """The data with their response settled, and the loss, whose default follows the response."""
    require_present("y", data.y)
    losses = losses_of(loss)
    readers, undeclared = Readers.of(estimators, losses), data.declared is None
    if positive is not None or (undeclared and are_classes(data.y, estimators, losses)):
        readers = Readers(classes=True)
    response = response_of(data, readers)
    if response.classes and (data.y == data.y[0]).all() and not (undeclared and response is BINARY):
        raise InputError(f"y has the single class {data.y.tolist()[0]!r}")
    # Zeros and ones are also numbers, on which a regression and a classifier share the squared loss.
    numbers = not response.classes or (
        undeclared and response is BINARY and not all(x.classifier for x in estimators)
    )
    if positive is not None:
        labels = response.labels.tolist() if isinstance(response, Classes) else []
        if len(labels) != 2:
            raise SettingError("positive", positive, "must be one of two classes, and y does not have two")
        places = [at for at, label in enumerate(labels) if label == positive or str(label) == str(positive)]
        if not places:
            raise SettingError("positive", positive, f"is not a class; {suggest(positive, labels)}")
        response = Classes([labels[1 - places[0]], labels[places[0]]])
    return read(data, response), (SQUARED if numbers else ZERO_ONE) if loss is None else loss


def _read_times(data: Data, loss: Any, positive: Any, horizon: float | None) -> tuple[Data, Any]:
    event = observed(data.columns["event"], positive)
    if not event.any():
        raise InputError("every time is censored: event is never 1 or true")
    if horizon is not None and data.declared is not None:
        raise SettingError("horizon", horizon, "cannot be given beside response")
    data = data.changed(columns={**data.columns, "event": event})
    response = response_of(data, Readers()) if horizon is None else Survival(horizon)
    return read(data, response), plain_loss(response, True) if loss is None else loss


def losses_of(loss: Any) -> list[Loss]:
    return [] if loss is None else list(map(as_loss, loss if checks.is_list(loss) else [loss]))


def are_classes(y: Array, estimators: Sequence[Estimator], losses: Sequence[Loss]) -> bool:
    """Of numbers that are not declared, where neither the estimators nor the losses settle it."""
    settled = any(not loss.takes_density for loss in losses) or any(
        each.classifier or "probability" not in each.offers for each in estimators
    )
    if settled or y.dtype.kind != "f" or len(np.unique(y[: 100 * _MOST_CODES])) > _MOST_CODES:
        return False
    values = np.unique(y)
    if 2 < len(values) <= _MOST_CODES and (values == np.round(values)).all():
        rule = f"y holds {len(values)} whole numbers, from {values[0]:.0f} to {values[-1]:.0f}"
        raise SettingError("response", None, f"{rule}, which may be codes. Set this to classes or numeric")
    return len(values) == 2


def _require_used(design: Design, catalog: Catalog, data: Data) -> None:
    """Refuse inputs that no estimator can fit, unused weights, and groups that would leak unnoticed."""
    refusals = []
    for entry in design.estimators:
        try:
            (able_to_take(entry.estimator, data) if design.dgp.incomplete else entry.estimator).check(data)
        except (InputError, NotApplicable) as error:
            refusals.append(error)
    if len(refusals) == len(design.estimators) and isinstance(refusals[0], InputError):
        raise refusals[0]
    users: list[Any] = [*(entry.estimator for entry in design.estimators), *catalog.losses]
    if "sample_weight" in data.columns and not any("sample_weight" in x.columns_used for x in users):
        raise InputError("sample_weight was given, but none of these estimators and losses takes it")
    uses = [entry.method.uses_groups for entry in design.methods]
    if data.groups is None and any(vars(entry.method).get("unit") == "group" for entry in design.methods):
        raise InputError('a method has unit="group", but no groups were given')
    tuning = any("groups" in entry.estimator.columns_used for entry in design.estimators)
    if data.groups is not None and False in uses and not (any(uses) or tuning):
        raise InputError(
            'groups were given, but every method splits by row: set unit="group" or use a group splitter, '
            "or leave out groups"
        )
