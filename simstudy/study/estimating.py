"""What one method says about one estimator in one replicate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simstudy.adapters.methods import Checked, without_gaps
from simstudy.core.fit import Gap, Note
from simstudy.core.method import is_built_in
from simstudy.core.problem import Values
from simstudy.engine.work import Status
from simstudy.streams import Stream
from simstudy.study.replicate import Pair, Replicate, Subject

_UNUSED = np.random.default_rng(0)


class Estimating:
    """`stream` is None for a method that uses no chance."""

    def __init__(self, subject: Subject | Pair, method: Any, stream: Stream | None) -> None:
        self.subject, self.stream = subject, stream
        self.method = method if is_built_in(method) else Checked(method)
        self.counts_separation = isinstance(subject, Subject) and subject.estimator.classifier

    def __call__(self, replicate: Replicate) -> Values:
        rng = _UNUSED if self.stream is None else self.stream.at(replicate.index)
        values, notes = replicate.problem(self.subject).run(self.method, rng)
        if self.counts_separation:
            values["separated_fits"] = np.zeros(self.subject.models)
        return with_notes(values, notes, self.subject.models) if notes else values


def with_notes(values: Values, notes: Sequence[Note], models: int) -> Values:
    """Add up the tallies, and mark the models that have a gap with its reason."""
    gaps: dict[int, Gap] = {}
    for note in notes:
        if isinstance(note, Gap):
            gaps.setdefault(note.model, note)
        else:
            values[note.name] = values.get(note.name, 0) + note.counts
    if not gaps:
        return values
    status, messages = np.full(models, Status.OK), [""] * models
    for model, gap in gaps.items():
        status[model], messages[model] = Status.FAILED if gap.failed else Status.NOT_APPLICABLE, gap.reason
    counts = {name: values[name] for name in ("undefined_splits", "separated_fits") if name in values}
    return without_gaps(values, notes) | counts | {"status": status, "message": messages}
