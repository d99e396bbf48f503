"""With few events, a risk model looks better on its own rows than it is. Splitting the sample overcorrects
and is noisy; cross-validation and the optimism bootstrap use all rows, and come closer."""

import xarray as xr

from simstudy.analysis import controlled, controls_note, equal, greater, highest, less, mean, measure, pick
from simstudy.analysis.cells import coordinate
from simstudy.report import Page, plot

METHODS = {
    "apparent": "Apparent",
    "holdout": "Split sample",
    "cv5": "5-fold, by fold",
    "pooled": "10-fold, pooled",
    "bootstrap": "Optimism bootstrap",
}
NAMES = METHODS | {
    "loo": "LOO, pooled",
    "auc": "AUC",
    "calibration_slope": "Calibration slope",
    "loss": "Metric",
}


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Internal validation of a risk model with rare events"
    page.names(NAMES)
    fewest = coordinate(results, "n").min().item()
    with page.section("Logistic regression with 10% events and ten inputs"):
        risk_model(
            pick(results, scenario="risk_model", model="logistic", procedure=list(METHODS)), fewest, page
        )
    with page.section("A model without inputs, and 5% events"):
        without_inputs(pick(results, scenario="intercept_only", model="constant", loss="auc"), fewest, page)


def risk_model(results: xr.Dataset, fewest: int, page: Page) -> None:
    bias = controlled(measure(results, "bias", "Err_T"), results, optional=True)
    miss = measure(results, "rmse", "Err_T")
    page.text(
        "Every 100 rows bring one event per input. The truth is the metric of the fit to all rows, on a test "
        "sample, whose noise adds a little to every root mean squared error. A bias above 0 is optimistic."
    )
    page.claim(
        "The apparent AUC and calibration slope are optimistic", greater(bias.sel(procedure="apparent"))
    )
    page.claim(
        "A split sample understates the AUC and calibration slope of the model fitted to all rows",
        less(bias.sel(procedure="holdout")),
    )
    page.claim(
        "The optimism bootstrap and cross-validation by fold have less than half the bias of the apparent "
        "AUC and calibration slope",
        equal(bias.sel(procedure=["bootstrap", "cv5"]) / bias.sel(procedure="apparent"), tolerance=0.5),
        note="The number is the ratio of the biases.",
    )
    page.claim(
        f"On {fewest} rows with 10% events, the optimism bootstrap still overstates the AUC",
        greater(bias.sel(procedure="bootstrap", loss="auc", n=fewest)),
    )
    page.claim(
        f"On {fewest} rows with 10% events, pooling the folds' predictions understates the AUC and "
        "calibration slope",
        less(bias.sel(procedure="pooled", n=fewest)),
    )
    page.figure(
        "bias",
        plot(
            bias,
            "n",
            facet="loss",
            reference=0,
            sharey=False,
            xscale="log",
            ylabel="Estimate minus true value",
        ),
        f"The bias of each method. {controls_note(bias)}",
    )
    page.claim(
        "A split sample has a higher RMSE for the AUC and calibration slope than the optimism bootstrap",
        highest(miss.sel(procedure=["holdout", "bootstrap"]), procedure="holdout"),
        source="Steyerberg and others",
    )
    page.figure(
        "rmse",
        plot(miss, "n", facet="loss", sharey=False, xscale="log", ylabel="Root mean squared error"),
        "The distance of each method from the true value.",
    )
    page.table(
        "performance",
        {"True value": mean(results.Err_T), "Bias": bias, "RMSE": miss},
        "Against the true AUC and calibration slope (MCSE).",
        rows=["loss", "n", "procedure"],
        names=NAMES,
    )
    cv = pick(results, procedure="cv5")
    page.table(
        "undefined",
        {"Undefined folds": mean(cv.undefined_splits), "Separated fits": mean(cv.separated_fits)},
        "Of the five folds, the mean number (MCSE) left out because the metric is undefined there, and "
        "fitted with a slight penalty because the classes are separated.",
        rows=["loss", "n"],
        names=NAMES,
    )


def without_inputs(results: xr.Dataset, fewest: int, page: Page) -> None:
    auc = mean(pick(results.estimate, procedure=["cv5", "pooled", "loo"]))
    reference = xr.DataArray([[0.25, 0.0]], {"n": [200], "procedure": ["pooled", "loo"]})
    page.claim(
        "Averaged by fold, the AUC of a constant prediction is its true 0.5",
        equal(auc.sel(procedure="cv5"), 0.5, tolerance=0.01),
    )
    page.claim(
        f"Pooled over the folds of {fewest} rows, the AUC of a constant prediction is far below its true 0.5",
        less(auc.sel(procedure=["pooled", "loo"], n=fewest), 0.4),
        note="Holding out an event lowers the predicted risk for that very event.",
    )
    page.table(
        "constant",
        {"Mean AUC": auc, "Independent simulation": reference},
        "The cross-validated AUC of a constant prediction (MCSE). The truth is 0.5.",
        rows=["n", "procedure"],
        names=NAMES,
    )
