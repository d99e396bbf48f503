"""Censoring leaves a Cox model fewer events to learn from, so its apparent C-index flatters it more.
Cross-validation and the optimism bootstrap remove most of that bias. The true index itself depends on the
censoring."""

import xarray as xr

from simstudy.analysis import controlled, controls_note, equal, greater, increasing, less, mean, measure, pick
from simstudy.analysis.cells import coordinate
from simstudy.report import Page, panels, plot

METHODS = {"apparent": "Apparent", "cv5": "5-fold, by fold", "bootstrap": "Optimism bootstrap"}
CORRECTED = ["cv5", "bootstrap"]


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Internal validation of a Cox model under censoring"
    page.names(METHODS | {"censoring": "Share of times censored"})
    page.text(
        "A Cox model on 150 rows and ten inputs, of which four matter. Censoring is independent of the "
        "inputs. The truth is Harrell's C of the fit to all rows, on a test sample that is censored alike, "
        "whose noise adds a little to every root mean squared error. A bias above 0 is optimistic."
    )
    results = pick(results, model="cox", procedure=list(METHODS))
    heaviest = coordinate(results, "censoring").max().item()
    bias = controlled(measure(results, "bias", "Err_T"), results, optional=True)
    miss = measure(results, "rmse", "Err_T")
    censored, uncensored = mean(results.Err_T), mean(results.Err_T_uncensored)
    apparent = bias.sel(procedure="apparent")

    page.claim(
        "The apparent C-index of a Cox model is optimistic, and more so as censoring grows",
        greater(apparent) & increasing(apparent, "censoring"),
    )
    page.claim(
        "Five-fold CV and the optimism bootstrap have less than half the bias of the apparent C-index",
        equal(bias.sel(procedure=CORRECTED) / apparent, tolerance=0.5),
        note="The number is the ratio of the biases, which is 1 without a correction.",
    )
    page.claim(
        f"With {heaviest:.0%} of times censored, the optimism bootstrap still overstates the C-index",
        greater(bias.sel(procedure="bootstrap", censoring=heaviest)),
    )
    page.claim(
        "The optimism bootstrap has a lower RMSE for the C-index than one run of five-fold CV",
        less(miss.sel(procedure="bootstrap"), miss.sel(procedure="cv5")),
    )
    page.claim(
        "The RMSE of the cross-validated and of the optimism-corrected C-index grows with censoring",
        increasing(miss.sel(procedure=CORRECTED), "censoring"),
    )
    figure, (left, right) = panels(1, 2, height=2.8)
    plot(bias, "censoring", reference=0, ylabel="Estimate minus true C-index", ax=left)
    plot(miss, "censoring", ylabel="Root mean squared error", ax=right)
    page.figure(
        "validation",
        figure,
        f"Each method against the true C-index under the same censoring. Left: {controls_note(bias)}",
    )

    page.claim(
        "A Cox model's true Harrell's C is higher on censored than on uncensored times, and the gap grows "
        "with censoring",
        greater(censored, uncensored) & increasing(censored - uncensored, "censoring"),
        note="The fit is the same on both. Censoring keeps the pairs with an early event, which are easier "
        "to rank in this design. None of the three methods corrects for that.",
    )
    truths = {"Test times censored alike": censored, "Test times uncensored": uncensored}
    page.figure(
        "truths",
        plot(truths, "censoring", ylabel="True C-index"),
        "Censored training times make the model worse. Censored test times hide part of that loss.",
    )
    page.table(
        "performance",
        {"Bias": bias, "RMSE": miss},
        "Against the true C-index under the same censoring (MCSE).",
        rows=["censoring", "procedure"],
    )
    page.table("truths", truths, "The mean true C-index (MCSE).")
