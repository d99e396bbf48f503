"""A run follows the settings of joblib, scikit-learn and Dask."""

import os
import signal
import sys
import time
from contextlib import suppress

import joblib
import numpy as np
import psutil
import pytest
from joblib.parallel import LokyBackend

import simstudy as ss
from simstudy.engine.identity.ambient import declared
from simstudy.engine.run.ledger import Ledger
from simstudy.errors import InputError


def where(rng):
    return {"x": rng.random(), "pid": os.getpid(), "parent": os.getppid()}


def pids(**options):
    return set(ss.simulate(where, replicates=20, **options).pid.values)


@pytest.mark.parametrize("config", [{"n_jobs": 2}, {"backend": "multiprocessing", "n_jobs": 2}])
def test_joblibs_n_jobs_is_the_default(config):
    with joblib.parallel_config(**config):
        assert len(pids() - {os.getpid()}) == 2
        assert pids(n_jobs=1) == {os.getpid()}


@pytest.mark.parametrize("config", [{"n_jobs": 1}, {"backend": "sequential"}])
def test_joblib_can_keep_a_run_in_this_process(config, tmp_path):
    with joblib.parallel_config(**config):
        assert pids(output=tmp_path) == {os.getpid()}


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"backend": "threading"}, "ThreadingBackend"),
        ({"require": "sharedmem"}, "ThreadingBackend"),
        ({"backend": "loky", "inner_max_num_threads": 2}, "inner_max_num_threads"),
        ({"backend": "loky", "initializer": print}, "initializer"),
    ],
)
def test_joblib_settings_that_would_change_the_values_are_refused(config, named):
    with joblib.parallel_config(**config), pytest.raises(InputError, match=named):
        pids()


def test_threads_that_the_user_did_not_demand_are_not_refused():
    with joblib.parallel_config(prefer="threads"):
        assert pids()
    assert joblib.Parallel(2, backend="threading")([joblib.delayed(pids)()]) == [{os.getpid()}]


def test_another_process_backend_carries_the_blocks():
    class Counting(LokyBackend):
        blocks = 0

        def submit(self, func, callback=None):
            self.blocks += 1
            return super().submit(func, callback)

    with joblib.parallel_config(backend := Counting(), n_jobs=2):
        results = ss.simulate(where, replicates=20)
    assert backend.blocks > 0
    assert os.getpid() not in results.parent
    np.testing.assert_array_equal(results.x, ss.simulate(where, replicates=20, n_jobs=1).x)


DAEMONIC = """
import multiprocessing, os
import simstudy as ss

def is_alone(_):
    pids = ss.simulate(lambda rng: {"pid": os.getpid()}, replicates=9, n_jobs=2, output="out").pid
    return set(pids.values) == {os.getpid()}

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        assert pool.map(is_alone, [0]) == [True]
"""


def test_a_daemonic_process_computes_alone(project):
    project.write("daemonic", DAEMONIC)
    process = project.start("daemonic.py")
    assert process.wait() == 0, process.stderr.read()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_replicate_sees_one_core(n_jobs):
    def cores(rng):
        return {"physical": joblib.cpu_count(only_physical_cores=True), "jobs": joblib.effective_n_jobs(None)}

    before = joblib.cpu_count()
    with joblib.parallel_config(n_jobs=2):
        results = ss.simulate(cores, replicates=2, n_jobs=n_jobs)
    assert {*results.physical.values, *results.jobs.values} == {1}
    assert joblib.cpu_count() == before


def sklearn_memory(rng):
    sklearn = sys.modules.get("sklearn")
    return {"memory": sklearn.get_config()["working_memory"] if sklearn else 0}


def test_workers_get_scikit_learns_settings_and_import_it_for_no_less():
    import sklearn

    assert ss.simulate(sklearn_memory, replicates=1, n_jobs=2).memory.item() == 0
    with sklearn.config_context(working_memory=77):
        assert ss.simulate(sklearn_memory, replicates=1, n_jobs=2).memory.item() == 77


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with cluster.get_client() as client:
        client.wait_for_workers(1, timeout=120)
        yield client


def test_joblibs_dask_backend_with_a_default_client(client):
    import sklearn

    with joblib.parallel_config("dask"), sklearn.config_context(working_memory=77):
        results = ss.simulate(lambda rng: where(rng) | sklearn_memory(rng), replicates=1)
    assert results.parent.item() in client.run(os.getpid).values()
    assert results.memory.item() == 77
    assert not psutil.pid_exists(int(results.pid.item()))


def test_declared_variables_reach_dask_workers(client, monkeypatch):
    monkeypatch.setenv("DECLARED", "3")
    with declared(["DECLARED"], ()):
        assert (
            ss.simulate(lambda rng: {"x": int(os.getenv("DECLARED", "0"))}, replicates=1, client=client).x
            == 3
        )


def test_scikit_learns_settings_count_in_the_fingerprint(tmp_path):
    import sklearn

    job = ss.Simulation(lambda rng: {"x": 1}, replicates=3)
    for settings, computed in [({}, 3), ({"display": "text"}, 0), ({"assume_finite": True}, 3)]:
        with sklearn.config_context(**settings):
            assert job.run(1, tmp_path).attrs["computed"] == computed


def test_programs_that_a_replicate_started_end_when_the_run_is_killed(project):
    call = "lambda rng: os.system('touch begun; sleep 600; true')"
    process = project.start("-c", f"import os, simstudy; simstudy.simulate({call}, replicates=1, n_jobs=2)")
    while not os.path.exists("begun") and process.poll() is None:
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    project.wait_for_end_of(children)


def draw(rng):
    return rng.random()


def test_a_timeout_on_dask_spares_its_worker(client):
    bad = ss.Simulation(draw, {"a": lambda rng, data: {}}).data(0, 7)

    def stuck(rng, data):
        time.sleep(600 if data == bad else 0)
        return {"x": data}

    before = client.run(os.getpid)
    results = ss.simulate(draw, {"a": stuck}, replicates=12, client=client, timeout=1)
    assert np.flatnonzero(results.status).tolist() == [7]
    assert client.run(os.getpid) == before


def test_the_death_of_a_dask_worker_costs_no_replicate(client, tmp_path):
    mark = str(tmp_path / "killed")

    def killing_once(rng):
        with suppress(FileExistsError):
            os.mkdir(mark)
            os.kill(os.getppid(), signal.SIGKILL)
        return {"x": rng.random()}

    before = client.run(os.getpid)
    results = ss.simulate(killing_once, replicates=12, client=client)
    assert client.run(os.getpid) != before
    np.testing.assert_array_equal(results.x, ss.simulate(killing_once, replicates=12, n_jobs=1).x)


def test_an_adaptive_cluster_is_asked_to_grow(client, cluster, monkeypatch):
    def slow(rng):
        time.sleep(0.05)
        return {"x": 1}

    def stop_once_it_would_grow(ledger):
        if cluster.sync(cluster.scheduler_comm.adaptive_target) > 5:
            raise InterruptedError

    monkeypatch.setattr(Ledger, "tend", stop_once_it_would_grow)
    with pytest.raises(InterruptedError):
        ss.simulate(slow, replicates=100_000, client=client, time_limit=120)
