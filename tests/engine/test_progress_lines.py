import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from simstudy.engine import progress

SCRIPT = """
import time
import numba, simstudy as ss
from numba.extending import overload

def one(): ...

@overload(one)
def slow_to_compile():
    time.sleep(2.5)
    return lambda: 1.0

compiled = numba.njit(lambda: one())

def replicate(rng):
    time.sleep(0.01)
    return {"estimate": compiled()}

ss.simulate(replicate, replicates=500, n_jobs=1, progress=True)
"""


@pytest.mark.parametrize(("done", "elapsed", "settled"), [(1, 6, False), (100, 6, True), (1, 60, True)])
def test_the_time_left_waits_for_the_warm_up(monkeypatch, capsys, done, elapsed, settled):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter([0, elapsed]).__next__))
    progress.Progress(shown=True).update(done, 1000, str)
    assert capsys.readouterr().err.endswith(f"{settled}\n")


def test_a_run_says_that_it_is_compiling_and_gives_no_time_left_meanwhile():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert re.search(r"^0% done after .*, compiling for first use$", done.stderr, re.MULTILINE)
    assert not re.search(r"^0% done .* left", done.stderr, re.MULTILINE)
