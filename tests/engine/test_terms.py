"""Several estimands from one fit."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simstudy as ss

TRUE = pd.Series({"u": 1.0, "v": 2.0, "w": 3.0})


def run(*functions, replicates=40, **options):
    return ss.simulate(*functions, replicates=replicates, n_jobs=1, progress=False, **options)


@pytest.mark.parametrize(
    "form",
    [
        lambda b: {"estimate": b, "se": b / 10},
        lambda b: {"estimate": b.to_dict(), "se": b[::-1] / 10},
        lambda b: {"estimate": b, "se": b.to_numpy() / 10},
        lambda b: pd.DataFrame({"estimate": b, "se": b / 10}),
        lambda b: pd.DataFrame({"estimate": b, "se": b / 10}).reset_index(names="term"),
    ],
)
@pytest.mark.parametrize("truth", [TRUE[::-1], lambda: TRUE.to_dict()])
def test_entries_that_vary_are_aligned_by_name(form, truth, tmp_path):
    run(lambda rng: form(TRUE.iloc[rng.permutation(3)[: rng.integers(4)]]), truth=truth, output=tmp_path)
    results = ss.load(tmp_path)
    assert results.estimate.mean("replicate").to_series().sort_index().to_dict() == TRUE.to_dict()
    summary = ss.summarize(results, measures=["rmse", "model_se"]).value.sel(term=list(TRUE.index))
    np.testing.assert_allclose(summary, np.column_stack([0 * TRUE, TRUE / 10]))


def test_plain_vectors_share_one_dimension():
    def two(rng):
        return {"estimate": [1.0, 10.0], "se": np.array([1.0, 1.0]), "truth": [0, 0], "other": np.zeros(5)}

    results = run(two)
    assert ss.summarize(results, measures="coverage").value.squeeze().values.tolist() == [1, 0]
    assert results.other.dims == ("replicate", "other_dim_0")
    with pytest.raises(ValueError, match="cannot be paired"):
        ss.summarize(results.assign(se=results.se.rename(term="se_dim_0")))


def test_a_truth_without_names_needs_entries_in_one_order():
    assert run(lambda rng: TRUE, truth=[1, 2, 4]).truth.sel(term="w") == 4
    with pytest.raises(ValueError, match="truth has no names"):
        run(lambda rng: TRUE.iloc[rng.permutation(3)], truth=[1, 2, 3])


def test_a_term_without_a_truth_keeps_its_estimates():
    results = run(lambda rng: TRUE, truth={"v": 2})
    assert results.truth.to_series().fillna(-1).to_dict() == {"v": 2, "u": -1, "w": -1}


def test_a_returned_df_gives_students_intervals():
    def normal(rng, x):
        return {"estimate": 0.0, "se": 1.0}

    analyses = {"normal": normal, "student": lambda rng, x: normal(rng, x) | {"df": 3}}
    width = ss.summarize(run(lambda rng: 0, analyses, level=0.9), measures="width").value.squeeze()
    np.testing.assert_allclose(width, 2 * stats.t.ppf(0.95, [np.inf, 3]))


@pytest.mark.parametrize(
    ("truth", "other", "message"),
    [
        ([1, 2], TRUE, "truth has no names"),
        ([1, 2, 3, 4], TRUE, "truth has no names"),
        ([1, 2, 3], TRUE[::-1], "truth has no names"),
        (None, 1.0, "an array in a replicate of full and a number in one of other"),
    ],
)
def test_terms_that_cannot_be_matched_stop_the_run_early(truth, other, message):
    calls = []
    analyses = {"full": lambda rng, x: TRUE, "other": lambda rng, x: {"estimate": other}}
    with pytest.raises(ValueError, match=message):
        run(lambda rng: calls.append(0), analyses, truth=truth, replicates=1000)
    assert len(calls) <= 100


def test_a_misnamed_term_is_pointed_out():
    with pytest.warns(UserWarning, match=r"truth names \['U'\].*no value for \['u'\]"):
        results = run(lambda rng: TRUE, truth=TRUE.rename({"u": "U"})).sel(term=list(TRUE.index))
    with pytest.raises(ValueError, match="target='U'"):
        ss.summarize(results, TRUE.rename({"u": "U"}))
    bias = ss.summarize(results, TRUE[:0:-1] - 1, measures="bias").value.squeeze()
    np.testing.assert_array_equal(bias, [np.nan, 1, 1])
    assert ss.summarize(results.sel(term="v"), TRUE, measures="bias").value.item() == 0
