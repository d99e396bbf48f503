"""How to run a job: everything that has no effect on its results."""

import multiprocessing
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simstudy import checks
from simstudy.engine.store.folder import store_folder
from simstudy.errors import InputError, SettingError

#: Workers need POSIX's process groups and inherited sockets.
HAS_WORKERS = os.name == "posix"


@dataclass
class Options:
    """The arguments of `Job.run`, checked."""

    n_jobs: int | None = None
    output: Path | None = None
    store: Path | None = None
    shards: int = 1
    shard: Any = None
    backend: str = "joblib"
    scheduler: str | None = None
    client: Any = None
    time_limit: Any = None
    timeout: Any = None
    progress: bool | None = None
    collect: bool = True
    #: The backend of `joblib.parallel_config`, unless it just stands for processes on this machine.
    joblib_backend: Any = None

    def __post_init__(self) -> None:
        if self.n_jobs == -1:
            self.n_jobs = allotted_cores()
        elif self.n_jobs is not None:
            self.n_jobs = checks.whole("n_jobs", self.n_jobs, least=1)
        if self.output is not None:
            self.store = store_folder(self.output, self.store)
        for key, path in (("output", self.output), ("store", self.store)):
            if path is not None and path.exists() and not path.is_dir():
                raise SettingError(key, str(path), "must be a folder, but is a file")
        self._check_shards()
        if not self.collect and self.output is None:
            raise SettingError("output", None, "must name a folder for a shard, or for collect=False")
        self._check_backend()
        if self.time_limit is not None:
            self.time_limit = seconds_in("time_limit", self.time_limit)
        if self.timeout is not None:
            self.timeout = seconds_in("timeout", self.timeout)
        if self.timeout and self.backend == "joblib" and not HAS_WORKERS:
            raise SettingError("timeout", self.timeout, "needs worker processes, and so Linux or macOS")
        # A daemonic process is one of a pool, which fills the cores already.
        if multiprocessing.current_process().daemon or not HAS_WORKERS:
            self.n_jobs = 1
        if self.n_jobs != 1 and self.backend == "joblib" and "joblib" in sys.modules:
            self._follow_joblib()

    def _check_shards(self) -> None:
        self.shards = checks.whole("shards", self.shards, least=1)
        if self.shard is None and self.shards > 1:
            rule = f"must say which of the {self.shards} shards to run; to collect them, leave out shards"
            raise SettingError("shard", None, rule)
        self.collect = self.collect and self.shard is None
        self.shard = checks.whole("shard", self.shard or 0)
        if self.shard >= self.shards:
            rule = f"counts from 0, so it must be below shards={self.shards}"
            raise SettingError("shard", self.shard, rule)

    def _check_backend(self) -> None:
        self.backend = checks.choice("backend", self.backend, ("joblib", "dask"))
        if self.client is not None or self.scheduler is not None:
            self.backend = "dask"
        if self.backend == "dask" and (self.client is None) == (self.scheduler is None):
            rule = "backend=dask needs either an address, such as tcp://HOST:8786, or a client from Python"
            raise SettingError("scheduler", self.scheduler, rule)

    def _follow_joblib(self) -> None:
        from joblib.parallel import get_active_backend

        backend, n_jobs = get_active_backend(prefer=None)
        name = type(backend).__name__
        if self.n_jobs is None and n_jobs is not None:
            n_jobs = max(1, allotted_cores() + 1 + n_jobs) if n_jobs < 0 else n_jobs
            self.n_jobs = checks.whole("n_jobs", n_jobs, least=1)
        if name == "DaskDistributedBackend":
            self.backend, self.client, self.joblib_backend = "dask", backend.client, backend
        elif name == "SequentialBackend" and not backend.nesting_level:
            self.n_jobs = 1
        elif backend.nesting_level:  # joblib's own choice within one of its tasks, not the user's
            return
        elif getattr(backend, "uses_threads", False) or not backend.supports_retrieve_callback:
            raise InputError(
                f"joblib's {name} cannot run a study, which needs processes that report back: threads would "
                "share the global random generators. Use the backend 'loky' or 'dask', or n_jobs=1."
            )
        elif backend.inner_max_num_threads not in (None, 1) or "initializer" in backend.backend_kwargs:
            raise InputError(
                "Leave joblib's inner_max_num_threads and initializer out: replicates have one thread and "
                "the same set-up in any process, so that their values do not depend on where they run."
            )
        elif name not in ("LokyBackend", "MultiprocessingBackend"):
            self.joblib_backend = backend


def allotted_cores() -> int:
    """The cores that this process may use, under affinity, container and Slurm limits."""
    import joblib

    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return int(min(joblib.cpu_count(), int(slurm)) if slurm.isdigit() and int(slurm) else joblib.cpu_count())


def seconds_in(key: str, value: Any) -> float:
    """A length of time: seconds, or text such as "90s", "45m", "12h", "2d" or "1:30:00"."""
    if isinstance(value, str):
        if match := re.fullmatch(r"(\d+(?:\.\d+)?) *(s|m|min|h|d|)", value):
            value = float(match[1]) * {"m": 60, "min": 60, "h": 3600, "d": 86_400}.get(match[2], 1)
        elif match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", value):
            value = sum(
                int(x or 0) * unit for x, unit in zip(match.groups(), (86_400, 3600, 60, 1), strict=True)
            )
        else:
            raise SettingError(key, value, "must be seconds, or a time such as 45m, 12h or 1:30:00")
    return checks.number(key, value, above=0)
