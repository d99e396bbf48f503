"""A file as the population."""

import pickle

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import simstudy as ss
from simstudy import datafile, dgps
from simstudy.errors import SettingError

TABLE = "size,town,sold\n1.5,a,no\n2.5,b,yes\n3.5,a,yes\n4.5,b,no\n5.5,a,no\n"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "houses.csv"
    path.write_text(TABLE)
    return path


def test_rows_are_drawn_uniformly_with_their_responses(file):
    dgp = dgps.Population(file, "sold", 3, drop=["town"], replace=True)
    data = dgp.sample(np.random.default_rng(0), 10_000)
    rows, counts = np.unique(np.column_stack([data.X, data.y == "yes"]), axis=0, return_counts=True)
    assert rows.tolist() == [[1.5, 0], [2.5, 1], [3.5, 1], [4.5, 0], [5.5, 0]]
    assert np.abs(counts - 2000).max() < 4 * 40
    assert (len(dgp.population()), dgp.conditional(data)) == (5, None)


def test_the_file_is_read_once_and_again_after_a_change(file, monkeypatch):
    reads, read = [], datafile.read_columns
    monkeypatch.setattr(datafile, "read_columns", lambda *a, **k: reads.append(a) or read(*a, **k))
    for n in (3, 4):
        pickle.loads(pickle.dumps(dgps.Population(file, "size", n))).sample(np.random.default_rng(0), n)
    assert len(reads) == 1
    file.write_text(TABLE + "6.5,b,no\n")
    assert len(dgps.Population(file, "size", 3).population()) == 6


def test_the_stream_ignores_where_the_file_lies(file, tmp_path, monkeypatch):
    (tmp_path / "copy.csv").write_text(TABLE)
    monkeypatch.chdir(tmp_path)
    first, second = dgps.Population(file, "size", 3), dgps.Population("copy.csv", "Size", 3)
    assert (
        first.stream_settings()
        == second.stream_settings()
        != dgps.Population(file, "size", 4).stream_settings()
    )


def test_mistakes_are_found_at_construction(file):
    with pytest.raises(SettingError, match=r"path=.*is not a file"):
        dgps.Population(file.with_name("missing.csv"), "size", 3)
    with pytest.raises(SettingError, match=r"target=.*is not a column"):
        dgps.Population(file, "price", 3)


def test_a_fit_is_scored_on_the_rows_that_it_has_not_seen(file):
    study = ss.Study(dgps.Population(file, "size", 3), {"mean": ss.estimators.OLS([])}, {}, replicates=4)
    results = study.run(n_jobs=1).squeeze()
    for replicate in range(4):
        drawn = study.data(0, replicate).y
        losses = (np.setdiff1d([1.5, 2.5, 3.5, 4.5, 5.5], drawn) - drawn.mean()) ** 2
        assert len(losses) == 2
        assert results["Err_T"][replicate].item() == pytest.approx(losses.mean())
        assert results["Err_T_mcse"][replicate].item() == pytest.approx(losses.std(ddof=1) / np.sqrt(2))
    with pytest.raises(SettingError, match="at least 2 of the file's 5 rows"):
        ss.Study(dgps.Population(file, "size", 4), {"ols": ss.estimators.OLS()}, {}).run()


def test_memorising_is_not_rewarded_and_no_correlation_is_made_up(tmp_path):
    # Neighbours by x are unrelated in y, so 1-NN is wrong on half of the rows that it has not seen.
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.random((2000, 5)), rng.permutation(2000) % 2])
    np.savetxt(path := tmp_path / "flips.csv", rows, "%.5f", ",", header="a,b,c,d,e,y", comments="")
    models, grid = (
        ({"knn": ss.estimators.KNN(1)}, {"cv": ss.methods.KFold(2)}),
        {"dgp": {"replace": [False, True]}},
    )
    ss.Study(dgps.Population(path, "y", 1000), *models, grid, loss="zero_one", replicates=20).run(1, tmp_path)
    results = ss.load(tmp_path)
    np.testing.assert_allclose(
        results["Err"].squeeze(), [0.5, 0.5 * np.exp(-0.5)], atol=4 * 0.5 / np.sqrt(2000)
    )
    assert ss.summarize(results, "Err_T", measures="correlation")[
        "value"
    ].isnull().values.ravel().tolist() == [True, False]
    assert ss.report.write_report(results, tmp_path)


def test_the_mse_leaves_out_the_noise_of_the_rows_left(tmp_path):
    rows = np.random.default_rng(0).standard_normal((400, 2))
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="x,y", comments="")
    dgp, zero = ss.dgps.Population(tmp_path / "rows.csv", "y", 300), ss.estimators.OLS([], intercept=False)
    results = ss.Study(dgp, {"zero": zero}, {"loo": ss.methods.LOO()}, replicates=2000).run(n_jobs=1)
    mse = ss.analysis.measure(results, "mse")
    assert mse.value.item() == pytest.approx(np.var(rows[:, 1] ** 2, ddof=1) / 300, abs=4 * mse.mcse.item())


def test_missing_inputs_are_refused_or_imputed(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n,9\n" + "".join(f"{i % 7},{i % 7}\n" for i in range(20)))
    with pytest.raises(ValueError, match="set `missing`"):
        dgps.Population(tmp_path / "rows.csv", "y", 10)
    dgp = dgps.Population(tmp_path / "rows.csv", "y", 10, missing="impute")
    models = {"ours": ss.estimators.OLS(), "theirs": make_pipeline(SimpleImputer(), LinearRegression())}
    errors = ss.Study(dgp, models, replicates=8).run(n_jobs=1).Err_T
    np.testing.assert_allclose(errors.sel(model="ours"), errors.sel(model="theirs"), equal_nan=False)
