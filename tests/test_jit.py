import os
import subprocess
import sys

import pytest

from simstudy.kernels.products import row_products

SCRIPT = """
import simstudy as ss
from simstudy import dgps, estimators, methods

study = ss.Study(dgps.Linear(70, 18), {"ols": estimators.OLS()}, {"cv": methods.KFold(5)}, replicates=20)
print(study.run(n_jobs=1).estimate.values.tobytes().hex())
"""


def test_fresh_and_cached_code_round_alike(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment) for _ in range(2)
    )
    assert list(tmp_path.rglob("*.nbc"))
    assert fresh == cached


KERNELS = """
from simstudy.jit import kernel

@kernel
def double(x):
    return 2 * x

@kernel
def quadruple(x):
    return double(double(x))
"""


def quadrupled(folder, setup="", **variables):
    (folder / "own.py").write_text(KERNELS)
    script = f"import own\n{setup}\nprint(own.quadruple(3))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | variables
    return int(subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=folder))


def test_a_kernel_keeps_its_name():
    assert row_products.__qualname__ == row_products.py_func.__qualname__ == "row_products"


def test_two_types_of_cpu_share_no_cache_file(tmp_path):
    assert quadrupled(tmp_path) == quadrupled(tmp_path, NUMBA_CPU_NAME="generic") == 12
    assert len(list(tmp_path.rglob("*.nbi"))) == len(list(tmp_path.rglob("*.nbc"))) == 4


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_cache_folder_only_costs_time(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    assert quadrupled(tmp_path, full) == 12
    assert not list(tmp_path.rglob("*.nbc"))
