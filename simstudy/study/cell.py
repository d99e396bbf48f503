"""One cell of a study, cut into the parts that the engine stores."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from numbers import Number
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from simstudy.adapters.data import Readers
from simstudy.adapters.dgps import AdaptedDGP, offers
from simstudy.core.data import Array, Data
from simstudy.core.dgp import DGP
from simstudy.core.method import KEPT
from simstudy.core.outcome import Outcome
from simstudy.core.problem import Reporting
from simstudy.core.truth import Truth
from simstudy.engine.work import Cell, Part
from simstudy.losses import Loss
from simstudy.names import CONTROLS
from simstudy.settings import Component, describe, digest, is_ours, settings_of
from simstudy.streams import Stream
from simstudy.study import parts
from simstudy.study.catalog import Catalog
from simstudy.study.design import Design, Entry
from simstudy.study.parts import Models
from simstudy.study.replicate import Replicate, Sharing


class _Row(NamedTuple):
    """Some models, with what identifies them and where their results go."""

    label: str
    models: Models
    identity: dict[str, Any]
    position: dict[str, Any]


class StudyCell(Cell):
    """Real data have no `test_size`, as they have no truth."""

    def __init__(
        self,
        design: Design,
        catalog: Catalog,
        seed: int | str,
        reporting: Reporting,
        outcomes: Sequence[Outcome],
        test_size: int | None = None,
    ) -> None:
        if isinstance(design.dgp, DGP):
            design.dgp.refresh()
        self.dgp = AdaptedDGP(
            design.dgp, Readers.of([x.estimator for x in design.estimators], catalog.losses)
        )
        self.position, self.identity = design.position, {"seed": seed, "dgp": design.dgp}
        self.foreign, self._test_size = runs_users_code(design.dgp), test_size
        self._key = digest([seed, describe(self.dgp.stream_settings())]).hex()
        self._streams: dict[bytes, Stream] = {}
        self._data = self.stream("data")
        schemes = {entry: entry.method.scheme() for entry in design.methods}
        self._splits = {entry: self.stream("splits", x) for entry, x in schemes.items() if x is not None}
        shared = len(set(self._splits.values())) < len(self._splits) or len(catalog.losses) > 1
        compared = {label for pair in catalog.comparisons.values() for label in pair}
        again = {x for x in design.estimators if shared or not compared.isdisjoint(catalog.labels(design, x))}
        self._sharing = Sharing(reporting, self.stream("fitting"), catalog.losses, again, self.dgp.incomplete)
        self.parts: list[Part] = []
        for loss in catalog.losses:
            *rows, whole = _rows(design, catalog, loss)
            at = {entry: {"procedure": catalog.procedure_index[entry.label]} for entry in design.methods}
            for row in rows:
                self.parts += [
                    self._estimates(row, entry, at[entry]) for entry in at if not entry.method.chooses
                ]
                self.parts += [self._truths(row, outcomes)] if outcomes else []
            for entry in (entry for entry in at if entry.method.chooses):
                ranks = [catalog.ranks[x] for each in design.estimators for x in catalog.labels(design, each)]
                self.parts.append(self._choice(whole, np.nan_to_num(ranks), entry, at[entry]))
        if CONTROLS in reporting.keep and offers(design.dgp, CONTROLS):
            self.parts.append(
                Part(CONTROLS, {"_controls": True}, parts.controls, prefix="control_", foreign=self.foreign)
            )

    def stream(self, *purpose: Any) -> Stream:
        name = digest(describe(purpose))
        if name not in self._streams:
            self._streams[name] = Stream(self._key, *purpose)
        return self._streams[name]

    def data(self, replicate: int) -> Data:
        return self.dgp.sample(self._data.at(replicate), self.dgp.n)

    def draw(self, replicate: int) -> Replicate:
        data, size = self.data(replicate), self._test_size
        truth = None if size is None else Truth(self.dgp, data, self.stream, replicate, size)
        return Replicate(replicate, data, truth, self._sharing)

    def _estimates(self, row: _Row, entry: Entry, at: dict[str, int]) -> Part:
        reporting, members = self._sharing.reporting, row.models.members
        counted = any(each.estimator.classifier for each, _ in members)
        zeros = {"separated_fits": np.zeros(len(members[0][1]))} if counted else {}
        identity = row.identity | {"method": entry.component, "_level": reporting.level}
        identity["_keep"] = [name for name in reporting.keep if name in KEPT]
        if entry.method.gives_split_error and reporting.wants_split_error(entry.method.holds_out_once):
            identity["_test_size"] = self._test_size
        return Part(
            f"{row.label} / {entry.label}",
            identity,
            partial(parts.estimate, row.models, entry.method, self._splits.get(entry), zeros),
            {"model": (), **at, **row.position},
            KEPT,
            always=("estimate", "se", "lower", "upper"),
            required="estimate",
            foreign=runs_users_code(identity),
        )

    def _choice(self, row: _Row, ranks: Array, entry: Entry, at: dict[str, int]) -> Part:
        identity = row.identity | {"method": entry.component, "_level": self._sharing.reporting.level}
        identity["_ranks"] = ranks
        return Part(
            f"{row.label} / {entry.label}",
            identity,
            partial(parts.select, row.models, ranks, entry.method, self._splits.get(entry)),
            {"model": (), **at, **row.position},
            always=("estimate", "se", "lower", "upper", "chosen"),
            foreign=runs_users_code(identity),
        )

    def _truths(self, row: _Row, outcomes: Sequence[Outcome]) -> Part:
        identity = row.identity | {"_truths": outcomes, "_test_size": self._test_size}
        return Part(
            f"{row.label} / truths",
            identity,
            partial(parts.measure, row.models, outcomes),
            row.position,
            {name: axes for outcome in outcomes for name, axes in outcome.axes.items()},
            prefix="truth_",
            always=tuple(name for outcome in outcomes for name in outcome.always),
            required=next((outcome.required for outcome in outcomes if outcome.required), None),
            foreign=runs_users_code(identity) or self.foreign,
        )


def _rows(design: Design, catalog: Catalog, loss: Loss) -> Iterator[_Row]:
    """Each estimator's path, then each comparison, and last all the models together."""

    def row(name: str, labels: Sequence[str], models: Models, **identity: Any) -> _Row:
        position: dict[str, Any] = {"model": [catalog.model_index[label] for label in labels]}
        if catalog.loss_axis:
            name, position["loss"] = f"{name} / {loss.name}", catalog.losses.index(loss)
        return _Row(name, models, identity | {"loss": loss}, position)

    paths = {entry: catalog.labels(design, entry) for entry in design.estimators}
    members = [(entry, range(len(labels))) for entry, labels in paths.items()]
    for entry, places in members:
        yield row(entry.label, paths[entry], Models([(entry, places)], loss), estimator=entry.component)
    singles = {label: (entry, [at]) for entry, labels in paths.items() for at, label in enumerate(labels)}
    for name, pair in catalog.comparisons.items():
        if all(label in singles for label in pair):
            (first, at), (second, other) = sides = [singles[label] for label in pair]
            identity = {"first": first.component, "second": second.component, "places": (*at, *other)}
            yield row(name, [name], Models(sides, loss, paired=True), **identity)
    yield row("all models", list(singles), Models(members, loss), estimators=[x.component for x in paths])


def runs_users_code(value: Any) -> bool:
    """Whether a component, or anything in its settings, comes from outside this package."""
    if isinstance(value, Component) and is_ours(type(value).__module__):
        return runs_users_code(settings_of(value))
    if isinstance(value, Mapping | list | tuple):
        return any(map(runs_users_code, value.values() if isinstance(value, Mapping) else value))
    if isinstance(value, str | Number | PathLike | np.ndarray | None):
        return False
    return not is_ours(getattr(value, "__module__", None) or "")
