from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import simstudy as ss

OLS_BY_LOO = "action=assess estimators.ols=ols methods.loo=loo report=false"


@pytest.fixture
def houses(project):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"area": rng.uniform(40, 200, 40).round(1), "town": rng.choice(["Bonn", "Köln"], 40)}
    )
    table["street"] = np.arange(40) % 8
    table["sale price"] = (table["area"] + 30 * (table["town"] == "Bonn") + rng.normal(size=40)).round(2)
    table.to_csv("houses.csv", index=False)
    return table


def assessed(project, *words):
    ran = project.command(*words, "output=out")
    assert ran.status == 0, ran.err
    return ss.load("out")


def test_the_estimate_equals_refitting_by_hand(project, houses):
    X = np.column_stack([np.ones(40), houses["area"], houses["town"] == "Bonn"])
    y = houses["sale price"].to_numpy()
    errors = [y[i] - X[i] @ np.linalg.lstsq(np.delete(X, i, 0), np.delete(y, i))[0] for i in range(40)]
    results = assessed(
        project, OLS_BY_LOO, "data.path=houses.csv data.drop=street", ["data.target=Sale Price"]
    )
    assert results["estimate"].item() == pytest.approx(np.mean(np.square(errors)), rel=1e-9)


def test_the_splits_do_not_depend_on_the_file(project, houses):
    houses.to_csv("Häuser (2), neu.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    houses.to_excel("houses.xlsx", index=False)
    words = ["action=assess estimators.ols=ols methods.cv=kfold report=false", ["data.target=sale price"]]
    clean = assessed(project, *words, "data.path=houses.csv")
    for name in ("Häuser (2), neu.csv", "houses.xlsx"):
        xr.testing.assert_equal(assessed(project, *words, [f"data.path={name}"]), clean)
    assert not assessed(project, *words, "data.path=houses.csv seed=1").equals(clean)


def test_defaults_print_and_save_estimates_and_the_chosen_model(project, houses):
    ran = project.command("action=assess data.path=houses.csv data.target=town data.groups=street")
    [folder] = Path("results/assess").iterdir()
    results = ss.load(folder)
    assert (ran.status, results["loss"].item(), set(results["unit"].values)) == (0, "zero_one", {"group"})
    assert ss.selection(results)["choice"].values[0] in ran.out
    assert (folder / "report.html").is_file()


def test_an_experiment_file_can_hold_the_data(project, houses):
    project.experiment(
        "data: {path: houses.csv, target: sale price, categories: [street]}\n"
        "estimators: {ols: ols}\nmethods: {loo: loo}\n"
    )
    as_categories = assessed(project, "experiment=study report=false")
    words = [OLS_BY_LOO, "data.path=houses.csv", ["data.target=sale price"]]
    xr.testing.assert_equal(assessed(project, *words, "data.categories=street"), as_categories)
    assert not assessed(project, *words).equals(as_categories)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "needs data.path=FILE"),
        ("data.path=house.csv data.target=area", "data.path='house.csv': no such file"),
        ("data.path=houses.csv", "Valid: area, town, street, sale price"),
        ("data.path=houses.csv data.target=area data.group=street", "did you mean 'groups'"),
        ("data.path=houses.csv data.target=area replicates=5", "not a key of action=assess"),
        (
            "data.path=houses.csv data.target=area data.positive=big",
            "data.positive='big': must be one of two",
        ),
        ("data.path=houses.csv data.target=town data.response=numeric", "declared numeric"),
        ("data.path=houses.csv data.target=area shards=2 shard=0", "does not apply"),
        ("data.path=houses.csv data.target=area methods.kfold.k=5", "add it first"),
    ],
)
def test_mistakes(project, houses, words, message):
    ran = project.command("action=assess", words)
    assert (ran.status, message in ran.err) == (2, True), ran.err


def test_the_report_opens_with_what_was_read_and_the_pick(project, houses):
    houses.loc[3, "area"] = houses.loc[5, "sale price"] = None
    pd.concat([houses, houses.tail(2)]).rename(columns={"street": "<b>[/x]"}).to_csv("houses.csv")
    ran = project.command("action=assess data.path=houses.csv output=out", ["data.target=sale price"])
    pick, shown = ss.selection(ss.load("out")).sel(procedure="picked"), " ".join(ran.out.split())
    facts = ["Rows 41", "3: area, town, <b>[/x]", "(row names)", "1 with no response", "area (1)", "2 repeat"]
    for fact in [*facts, f"Picked model {pick.choice.item()}", "is optimistic"]:
        assert fact in shown
    assert "<b>" not in Path("out/report.html").read_text(encoding="utf-8")


def test_one_message_also_asks_about_the_response(project, houses):
    houses.assign(area=houses["area"].astype(str) + " m²").to_csv("houses.csv", index=False)
    ran = project.command("action=assess data.path=houses.csv data.target=street")
    assert all(text in ran.err for text in ("column 'area'", "data.response", "8 whole numbers"))


def test_the_headline_under_metrics_counts_only_the_models_that_competed(project, houses):
    words = "data.target=town loss=[zero_one,auc] estimators.a=lda estimators.b=majority estimators.c=knn"
    ran = project.command("action=assess data.path=houses.csv output=out estimators.c.k=100", words)
    shown = " ".join(ran.out.split())
    assert (ran.status, shown.count("the best of 2 models")) == (0, 2), ran.err + shown
    assert "c under kfold" in shown
