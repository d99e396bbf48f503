"""Shrinkage improves a risk model's calibration on average. A penalty tuned by cross-validation also makes
the calibration slope vary more, and most with few events, where shrinkage is needed most."""

import numpy as np
import xarray as xr

from simstudy.analysis import correlation, greater, less, mean, median, pick, quantile, sd
from simstudy.report import Page, panels, plot

SOURCE = "Van Calster and others (2020)"
TUNED = ["ridge", "lasso"]
SHRUNK = ["firth", *TUNED]
MODELS = {"ml": "Maximum likelihood", "firth": "Firth", "ridge": "Tuned ridge", "lasso": "Tuned lasso"}


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Shrinkage with few events per variable"
    page.names(MODELS)
    page.text(
        "Logistic regression with 20% events and ten inputs, of which six matter. Every 50 rows bring one "
        "event per input. Ten-fold CV tunes the ridge and the lasso for log loss. The calibration slope is "
        "that of each fit on a test sample, whose noise adds a little to every spread. A slope below 1 means "
        "that the predicted risks are too extreme. A lasso that keeps no input has no slope, and counts as a "
        "lost replicate."
    )
    results = pick(results, model=list(MODELS))
    calibration = pick(results, loss="calibration_slope")
    slope = calibration.Err_T
    log_slope = xr.apply_ufunc(np.log, slope.where(slope > 0))
    typical, spread = median(slope), sd(log_slope)
    miscalibration = abs(mean(log_slope))
    extra_spread = spread - spread.sel(model="ml")
    log_loss = mean(pick(results.Err_T, loss="log"))
    log_penalty = xr.apply_ufunc(np.log, calibration.fitted_alpha.sel(model=TUNED))

    page.claim(
        "With few events per input, logistic maximum likelihood has a median calibration slope below 1",
        less(typical.sel(model="ml"), 1),
    )
    page.claim(
        "On average, Firth's penalty, a tuned ridge and a tuned lasso each give a calibration slope nearer "
        "to 1 than maximum likelihood does",
        less(miscalibration.sel(model=SHRUNK), miscalibration.sel(model="ml")),
        source=SOURCE,
        note="The distance from 1 is the absolute mean of the log slope, so that halving and doubling count "
        "alike.",
    )
    page.claim(
        "Firth's penalty, a tuned ridge and a tuned lasso each have a lower expected log loss than maximum "
        "likelihood",
        less(log_loss.sel(model=SHRUNK), log_loss.sel(model="ml")),
    )
    page.claim(
        "The calibration slope of a tuned ridge or lasso varies more between samples than that of maximum "
        "likelihood",
        greater(extra_spread.sel(model=TUNED)),
        source=SOURCE,
        note="They found this often, not always. The number is the difference in the SD of the log slope, "
        "which shrinking by a fixed factor would leave unchanged.",
    )
    page.claim(
        "A tuned ridge or lasso adds more variation to the calibration slope with 3 events per input than "
        "with 10",
        greater(extra_spread.sel(model=TUNED, n=150), extra_spread.sel(model=TUNED, n=500)),
        note="The added variation is the SD of the log slope less that of maximum likelihood.",
    )
    page.claim(
        "Firth's penalty corrects the calibration slope only in part, but with less variation than a tuned "
        "ridge or lasso",
        less(typical.sel(model="firth"), 1) & less(spread.sel(model="firth"), spread.sel(model=TUNED)),
        source=SOURCE,
        note="Its median slope must be below 1, and its SD of the log slope below theirs.",
    )
    page.claim(
        "Cross-validation picks a larger ridge or lasso penalty in the samples where maximum likelihood "
        "overfits less",
        greater(correlation(log_penalty, log_slope.sel(model="ml", drop=True))),
        note="The number is the correlation of the log penalty with the log calibration slope of maximum "
        f"likelihood. {SOURCE} report a negative correlation between estimated and optimal shrinkage.",
    )
    figure, (left, right) = panels(1, 2, height=2.8)
    plot(typical, "n", reference=1, xscale="log", ylabel="Median calibration slope", ax=left)
    plot(spread, "n", xscale="log", ylabel="SD of the log calibration slope", ax=right)
    lasso = slope.sel(model="lasso")
    page.figure(
        "slope",
        figure,
        "A tuned penalty brings the median slope near 1, and widens the spread between samples. The "
        f"lasso has no slope in {lasso.isnull().sum().item():,} of {lasso.size:,} samples.",
    )
    page.table(
        "slope",
        {
            "10th percentile": quantile(slope, 0.1),
            "Median": typical,
            "90th percentile": quantile(slope, 0.9),
            "SD of the log": spread,
            "Samples with a slope": slope.count("replicate"),
        },
        f"The true calibration slope (MCSE), over {results.sizes['replicate']:,} samples.",
        rows=["n", "model"],
    )
    page.table("log_loss", log_loss, "The expected log loss (MCSE).", columns="model")
