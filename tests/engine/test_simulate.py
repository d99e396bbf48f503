import functools
import warnings

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from threadpoolctl import threadpool_info

import simstudy as ss
from simstudy.engine.results.memory import TooLarge
from simstudy.engine.run.ledger import EverythingFailed
from simstudy.errors import InputError, SettingError
from simstudy.streams import Stream

run = functools.partial(ss.simulate, n_jobs=1, progress=False)


def mean_of(rng, n=5, scale=1):
    x = rng.normal(scale=scale, size=n)
    return {"estimate": x.mean(), "positive": x.mean() > 0}


def draw(rng, n=5):
    return rng.normal(size=n)


def first(rng, data):
    return {"estimate": data[0], "noise": rng.random(), "legacy": np.random.randn()}  # noqa: NPY002


def vandal(rng, data):
    np.random.seed(1)  # noqa: NPY002
    data[:] = 0
    return {"estimate": rng.random()}


def messages(results, name="message"):
    return results.text.values[results[name].values]


def test_values_are_those_of_a_plain_loop():
    results = run(mean_of, grid={"n": [2, 7]}, replicates=300, seed=3)
    stream = Stream(3, "mean_of", {"n": 7})
    expected = np.array([stream.at(r).normal(size=7).mean() for r in range(300)])
    assert results.estimate.dims == ("n", "replicate")
    np.testing.assert_array_equal(results.estimate.sel(n=7), expected)
    np.testing.assert_array_equal(results.positive.sel(n=7), (expected > 0) * 1.0)
    assert set(results.data_vars) == {"estimate", "positive", "status"}
    assert not results.status.any()


def test_a_setting_gives_the_same_stream_swept_fixed_or_left_at_its_default():
    swept = run(mean_of, grid={"n": [5, 8], "scale": [1.0, 2]}, replicates=20).estimate
    np.testing.assert_array_equal(swept.sel(n=5, scale=1), run(mean_of, replicates=20).estimate)
    fixed = run(functools.partial(mean_of, n=8, scale=2.0), replicates=20).estimate
    np.testing.assert_array_equal(swept.sel(n=8, scale=2), fixed)
    assert len(np.unique(swept)) == swept.size
    assert not np.isin(run(mean_of, replicates=20, seed=1).estimate, swept).any()


def test_an_analysis_depends_on_neither_its_label_nor_its_neighbours(same):
    alone = run(draw, {"a": first}, replicates=50).sel(procedure="a", drop=True)
    together = run(draw, {"vandal": vandal, "b": first}, replicates=50)
    same(alone, together.sel(procedure="b", drop=True))
    assert not np.isin(together.estimate.sel(procedure="vandal"), alone.noise).any()
    assert len(np.unique(alone.legacy)) == 50


def test_the_global_generator_gives_independent_replicates_and_is_handed_back():
    np.random.seed(5)  # noqa: NPY002
    expected = np.random.randn(3)  # noqa: NPY002
    np.random.seed(5)  # noqa: NPY002
    head = np.random.randn()  # noqa: NPY002
    values = run(draw, {"vandal": vandal, "a": first}, replicates=5000).legacy.sel(procedure="a").values
    np.testing.assert_array_equal([head, *np.random.randn(2)], expected)  # noqa: NPY002
    assert stats.kstest(values, "norm").pvalue > 1e-4
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / np.sqrt(5000)


def test_workers_give_the_same_bits_for_blas_and_a_scipy_distribution(same):
    law = stats.expon()

    def gram(rng):
        x = rng.normal(size=(600, 200))
        threads = max(library["num_threads"] for library in threadpool_info())
        return {"value": np.linalg.solve(x.T @ x, x[0]), "threads": threads, "legacy": law.rvs()}

    before = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
    here = run(gram, replicates=6)
    assert before.items() <= {(each["filepath"], each["num_threads"]) for each in threadpool_info()}
    assert (here.threads == 1).all()
    same(here, run(gram, replicates=6, n_jobs=2))


def test_a_failure_or_warning_marks_its_own_method_and_replicate():
    def fussy(rng, data):
        if data[0] > 1:
            raise ValueError("too large")
        if data[0] < -1:
            raise ss.NotApplicable("too small")
        for _ in range(2 * (data[0] > 0)):
            warnings.warn("positive", stacklevel=1)
        return {"estimate": data[0]}

    results = run(draw, {"plain": first, "fussy": fussy}, replicates=200)
    plain, marked = results.sel(procedure="plain"), results.sel(procedure="fussy")
    x = plain.estimate.values
    assert not plain[["status", "message", "warning", "warning_count"]].to_dataarray().any()
    np.testing.assert_array_equal(marked.status, np.select([x > 1, x < -1], [1, 2]))
    np.testing.assert_array_equal(marked.estimate, np.where(abs(x) > 1, np.nan, x))
    expected = np.select([x > 1, x < -1], ["ValueError: too large", "too small"], "")
    np.testing.assert_array_equal(messages(marked), expected)
    np.testing.assert_array_equal(marked.warning_count, 2 * ((x > 0) & (x <= 1)))
    assert set(messages(marked, "warning")) == {"", "UserWarning: positive"}


def test_a_failed_draw_fails_every_analysis_and_can_be_replayed(capsys):
    def risky(rng, n):
        x = rng.normal(size=n)
        return x if x[0] < 1 else 1 / 0

    job = ss.Simulation(risky, {"a": first, "b": vandal}, {"n": [2, 3]}, replicates=40)
    results = job.run(n_jobs=1, attrs={"command": "do it"})
    status = results.status.values
    np.testing.assert_array_equal(status[..., 0], status[..., 1])
    bad, good = status[0, :, 0].argmax(), status[1, :, 0].argmin()
    assert f"do it action=replay cell=0 replicate={bad}" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        job.replay(0, bad)
    again = job.replay({"n": 3}, good)["a"]
    assert again == {name: results[name][1, good, 0].item() for name in again}
    assert job.data(1, good)[0] == again["estimate"]
    with pytest.raises(SettingError, match="cell=2: must be at most 1"):
        job.replay(2, 0)


def test_when_everything_fails_it_stops_early_and_stores_nothing(tmp_path):
    calls = []

    def broken(rng, n):
        calls.append(n)
        raise KeyError("typo")

    with pytest.raises(EverythingFailed, match="KeyError: 'typo'"):
        run(broken, grid={"n": [1, 2]}, replicates=100_000, output=tmp_path)
    assert len(calls) <= 400
    assert not list(tmp_path.rglob("*.work"))
    results = run(lambda rng, n: {"x": 1 / n}, grid={"n": [0, 1]}, replicates=500)
    assert results.status.sum("replicate").values.tolist() == [500, 0]


def test_arrays_align_by_label_and_are_padded(tmp_path, same):
    def shapes(rng, p):
        names = ["b", "a", "c"][:p][::-1]
        count = rng.integers(4)
        return {
            "beta": xr.DataArray([ord(name) for name in names], coords={"term": names}),
            "ragged": np.arange(count) if count else np.nan,
            "count": count,
            "z": 1j if count == 1 else 2,
            "sometimes": 1.0 if count == 2 else None,
        }

    results = run(shapes, grid={"p": [2, 3]}, replicates=40, output=tmp_path)
    np.testing.assert_array_equal(
        results.beta.sel(term=["a", "b", "c"])[:, 7], [[97, 98, np.nan], [97, 98, 99]]
    )
    np.testing.assert_array_equal(results.ragged.count("ragged_dim_0"), results["count"])
    np.testing.assert_array_equal(results.z, np.where(results["count"] == 1, 1j, 2))
    np.testing.assert_array_equal(results.sometimes.notnull(), results["count"] == 2)
    same(results, ss.load(tmp_path))


def test_a_function_may_reuse_its_dict_and_array():
    out = {"x": np.zeros(2)}

    def thrifty(rng):
        rng.random(out=out["x"])
        return out

    assert len(np.unique(run(thrifty, replicates=30).x)) == 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {"m": [1]}}, "grid.m=.*no such argument"),
        ({"grid": {"rng": [1]}}, "grid.rng=.*no such argument"),
        ({"grid": {"n": []}}, "at least one value"),
        ({"grid": {"n": [1, 1.0]}}, "must not repeat"),
        ({"grid": {"method": [1]}}, "already use the name"),
        ({"grid": {"replicate": [1]}}, "already use the name"),
        ({"function": lambda rng, n: {}}, "missing a required argument: 'n'"),
        ({"function": 3}, "must be a function"),
        ({"analyses": {"a": lambda data: {}}}, "analyses.a=.*cannot be called"),
        ({"analyses": [first]}, "must map"),
        ({"replicates": 0}, "at least 1"),
        ({"n_jobs": 0}, "at least 1"),
        ({"shards": 2, "shard": 2, "output": "x"}, "below shards=2"),
        ({"shards": 2, "output": "x"}, "which of the 2 shards"),
        ({"shards": 2, "shard": 0}, "must name a folder"),
        ({"backend": "dask"}, "needs either an address"),
        ({"time_limit": "soon"}, "must be seconds"),
        ({"function": lambda rng: 1.0}, "expected a dict"),
        ({"function": lambda rng: {"x": "1.5"}}, "must be a number"),
        ({"function": lambda rng: {"status": 1}}, "'status', which the results already use"),
        ({"function": lambda rng, n: {"n": n}, "grid": {"n": [1]}}, "'n', which the results already use"),
        ({"function": lambda rng: {"a/b": 1}}, "netCDF cannot hold"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        run(**{"function": mean_of} | arguments)


def test_results_too_large_for_memory_are_refused_with_the_way_out():
    with pytest.raises(TooLarge, match=r"1,000\.0 TB.*load_cells"):
        run(mean_of, replicates=10**15)
    with pytest.raises(TooLarge, match=r"8\.0 TB"):
        run(lambda rng: {"x": np.zeros(10**4)}, replicates=10**8)


def test_a_plan_matches_the_known_standard_error_and_uses_streams_of_its_own():
    from simstudy.planning import plan

    job = ss.Simulation(mean_of, grid={"n": [4, 16]}, replicates=10)
    planned = plan(job, 0.002, "bias", target=0, n_jobs=1, pilot=2000)
    # The variance of 2,000 normals has a relative standard error of sqrt(2 / 2000).
    assert planned.replicates == pytest.approx((0.5 / 0.002) ** 2, rel=4 * np.sqrt(2 / 2000))
    assert planned.memory_bytes == 3 * planned.replicates * 2 * (8 + 8 + 1)
    assert f"replicates={planned.replicates}" in str(planned)
    pilots = []
    job.plan(0.1, lambda pilot: pilots.append(pilot) or 1.0, pilot=10, n_jobs=1)
    assert not np.isin(pilots[0].estimate, job.run(n_jobs=1).estimate).any()
    with pytest.raises(InputError, match="0 or undefined"):
        job.plan(0.1, lambda pilot: np.nan, pilot=10, n_jobs=1)


def at_level(rng, x, level):
    return {"given": level, "draw": rng.random() + x}


@pytest.mark.parametrize(("options", "level"), [({}, 0.95), ({"level": 0.8}, 0.8)])
def test_the_level_reaches_the_functions_that_name_it(options, level):
    analyses = {"study's": at_level, "own": functools.partial(at_level, level=0.5)}
    results = ss.simulate(lambda rng: rng.random(), analyses, replicates=2, n_jobs=1, **options)
    assert results.given.isel(replicate=0).values.tolist() == [level, 0.5]
    assert results.attrs["level"] == ss.summarize(results.rename(draw="estimate")).level == level


def test_results_are_at_the_level_that_their_functions_were_given():
    def interval(rng, level):
        return {"lower": -level, "upper": level}

    results = ss.simulate(functools.partial(interval, level=0.8), replicates=2, n_jobs=1)
    assert ss.summarize(results, 0).level == 0.8
    with pytest.raises(ValueError, match=r"computed at level 0\.8"):
        ss.summarize(results, 0, level=0.5)
