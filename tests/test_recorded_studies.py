"""A built-in's numbers change only with its `revision`, on which the reuse of stored work rests."""

import json
import tempfile
from pathlib import Path

import pytest
from recorded_studies import RECORD, changed, components, numbers, revisions, studies

from simstudy import testing
from simstudy.losses.named import BUILT_IN

FOLDER = tempfile.TemporaryDirectory()
STUDIES, RECORDED = studies(Path(FOLDER.name)), json.loads(RECORD.read_text())


@pytest.mark.parametrize("name", STUDIES)
def test_numbers_change_only_with_a_revision(name):
    study, recorded = STUDIES[name], RECORDED.get(name, {})
    assert revisions(study) == recorded.get("revisions"), "record it: python tests/recorded_studies.py"
    assert not changed(recorded["numbers"], numbers(study)), "raise the revision of what changed"


def test_every_built_in_is_recorded():
    used = list(components(STUDIES))
    assert {kind for kinds in testing.discover().values() for kind in kinds} <= set(map(type, used))
    assert all(any(loss is each for each in used) for loss in BUILT_IN.values())
