import numpy as np
import pytest
import xarray as xr
from synthetic_results import MODELS, study, with_failure

import simstudy as ss
from simstudy.analysis import incidents, mean, selection, setting, tidy


def candidates(estimate, better="lower", se=0.15):
    """A path listed from flexible to simple, another estimator, and a comparison."""
    return xr.Dataset(
        {
            "estimate": ("model", estimate),
            "se": ("model", [se] * 5),
            "Err_T": ("model", [1.0, 0.7, 1.5, 0.8, -9]),
        },
        {
            "model": ["a2", "a1", "a0", "b", "a_vs_b"],
            "estimator": ("model", ["a", "a", "a", "b", "a_vs_b"]),
            "complexity_rank": ("model", [2, 1, 0, 0, 0]),
            "comparison": ("model", [False] * 4 + [True]),
            "better": better,
        },
    )


@pytest.mark.parametrize(
    ("estimate", "better", "rule", "choice", "regret"),
    [
        ([1.0, 1.1, 1.3, 1.05, -5], "lower", "min", "a2", 0.3),
        ([1.0, 1.1, 1.3, 1.05, -5], "lower", "one_se", "a1", 0.0),
        ([1.0, 1.0, 1.3, 1.05, -5], "lower", "min", "a1", 0.0),
        ([1.3, 1.2, 1.0, 1.05, 5], "higher", "min", "a2", 0.5),
        ([1.3, 1.2, 1.0, 1.05, 5], "higher", "one_se", "a1", 0.8),
        ([0.5, 1.4, 1.3, 0.9, 1], "1", "min", "b", 0.2),
        ([np.nan, 1.4, 1.3, np.nan, 1], "lower", "min", "a0", 0.8),
        ([np.nan] * 5, "lower", "min", "", np.nan),
    ],
)
def test_rules(estimate, better, rule, choice, regret):
    picks = selection(candidates(estimate, better), rule)
    assert picks["choice"].item() == choice
    assert picks["regret"].item() == pytest.approx(regret, nan_ok=True)


def test_per_estimator_and_without_standard_errors():
    results = candidates([1.0, 1.1, 1.3, 1.05, -5], se=np.nan)
    assert selection(results, per_estimator=True)["choice"].values.tolist() == ["a2", "b"]
    assert selection(results, "one_se")["choice"].item() == ""


def test_each_loss_has_its_own_direction():
    losses = [candidates([1.0, 1.1, 1.3, 1.05, 0], better) for better in ("lower", "higher", "1.11")]
    results = xr.concat(losses, "loss", data_vars="all", coords=["better"], compat="override")
    assert selection(results)["choice"].values.tolist() == ["a2", "a0", "a1"]


def test_frequencies_and_regret_against_a_plain_loop():
    results = with_failure(study())
    picks = selection(results, true=MODELS[1]).isel(n=-1).sel(procedure="loo")
    rows = [r for r in range(200) if r != 3]
    estimate, truth = results.estimate.values[-1, :, :, 2], results.Err_T.values[-1]
    correct = np.mean([estimate[r].argmin() == 1 for r in rows])
    regret = np.mean([truth[r, estimate[r].argmin()] - truth[r].min() for r in rows])
    assert picks["value"].sel(measure=["correct", "regret"]).values == pytest.approx([correct, regret])
    assert picks["count"].values.tolist() == [199] * 6
    assert mean(picks["chosen"]).value[1] == pytest.approx(correct)


def test_tidy_has_a_row_per_estimate():
    results = with_failure(study(5))
    frame = tidy(results.assign(fold_error=results.estimate.expand_dims(fold=2)))
    assert len(frame) == results.estimate.size
    row = frame[frame.status == 1].iloc[0]
    assert (row.n, row.replicate, row.procedure, row.message) == (100, 3, "loo", "singular matrix")
    assert row.Err_T == results.Err_T[1, 3, 0]
    assert tidy(mean(results.Err_T[0, :, 0]))["count"].tolist() == [5]


def test_incidents_give_the_replay_command():
    results = with_failure(with_failure(study(10)), replicate=7)
    (row,) = incidents(results).to_dict("records")
    assert (row["incident"], row["count"], row["message"]) == ("failed", 2, "singular matrix")
    assert row["replay"] == "simstudy experiment=toy action=replay cell=1 replicate=3"
    assert incidents(results, each=True).replicate.tolist() == [3, 7]
    assert incidents(study(10)).empty


def test_settings_come_from_the_grid_or_the_config():
    results = study(5).assign_attrs(config='{"dgp": {"n": 9, "p": 20}}')
    assert setting(results, "dgp.n").values.tolist() == [50, 100]
    assert (setting(results, "dgp.p"), setting(results, "dgp.sigma", default=1)) == (20, 1)
    results = study(5).rename(n="scenario").assign_coords(scenario=["a", "b"])
    results.attrs["config"] = '{"dgp": {"p": 20}, "scenarios": {"a": {}, "b": {"dgp": {"p": 5}}}}'
    assert setting(results, "dgp.p").values.tolist() == [20, 5]


def test_mallows_scale_chooses_soundly_among_models_with_variances_of_their_own():
    models = {str(degree): ss.estimators.Polynomial(degree) for degree in (1, 5)}
    study = ss.Study(ss.dgps.Nonlinear(100), models, {"cp": ss.methods.Cp(scale="mallows")}, replicates=5)
    assert (ss.selection(study.run(n_jobs=1)).choice == "5").all()
