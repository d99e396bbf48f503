"""In a small sample of two equal classes, a forest's out-of-bag error is too high: the trees that leave a row
out have seen too few rows of its class. Unstratified cross-validation has the same fault."""

import xarray as xr

from simstudy.analysis import decreasing, equal, greater, less, mean, measure, pick
from simstudy.analysis.cells import coordinate
from simstudy.report import Page, plot

METHODS = {"oob": "Out of bag", "cv5": "5-fold", "stratified": "5-fold, stratified"}
SETTINGS = {
    "noise": "Equal classes, no signal",
    "signal": "Equal classes, signal",
    "random_sizes": "Random class sizes, no signal",
}
EQUAL_CLASSES = ["noise", "signal"]
# On 20 rows the biased methods are at least 0.05 off.
UNBIASED = 0.03


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "The out-of-bag error of a random forest"
    page.names(METHODS | SETTINGS)
    page.text(
        "A random forest classifies by 100 normal inputs into two equally likely classes. A sample has "
        "exactly equal classes, or class sizes left to chance. The truth is the error rate of the forest "
        "fitted to all rows. Without a signal that is 0.5. A bias above 0 is pessimistic."
    )
    results = pick(results, model="forest", scenario=list(SETTINGS), procedure=list(METHODS))
    fewest = coordinate(results, "n").min().item()
    bias, miss = (measure(results, name, "Err_T") for name in ("bias", "rmse"))
    out_of_bag = bias.sel(scenario=EQUAL_CLASSES, procedure="oob")

    page.claim(
        f"With 100 inputs and {fewest} rows in equal classes, a forest's out-of-bag error overstates its "
        "true error",
        greater(out_of_bag.sel(n=fewest)),
        source="Mitchell (2011)",
    )
    page.claim(
        "In small samples of equal classes, a forest's out-of-bag error is too high, and more so with fewer "
        "rows",
        greater(out_of_bag) & decreasing(out_of_bag, "n"),
        source="Janitza and Hornung (2018)",
    )
    page.claim(
        "In small samples of equal classes, unstratified five-fold CV overstates a forest's true error",
        greater(bias.sel(scenario=EQUAL_CLASSES, procedure="cv5")),
    )
    page.claim(
        "On 20 rows in equal classes without a signal, stratified five-fold CV is unbiased for a forest's "
        "error",
        equal(bias.sel(scenario="noise", procedure="stratified", n=20), tolerance=UNBIASED),
        note="The out-of-bag error and unstratified CV are 0.08 to 0.09 too high there.",
    )
    page.claim(
        "In small samples of equal classes with a signal, stratified five-fold CV has a lower RMSE than the "
        "out-of-bag error",
        less(
            miss.sel(scenario="signal", procedure="stratified"), miss.sel(scenario="signal", procedure="oob")
        ),
    )
    page.claim(
        "On 20 rows with random class sizes and no signal, a forest's out-of-bag error is unbiased",
        equal(bias.sel(scenario="random_sizes", procedure="oob", n=20), tolerance=UNBIASED),
        note="A row's class is then independent of the other rows. Stratified CV is about 0.06 too low "
        "there.",
    )
    page.claim(
        "In small samples with random class sizes and no signal, stratified five-fold CV understates a "
        "forest's true error",
        less(bias.sel(scenario="random_sizes", procedure="stratified")),
        note="The class that is larger by chance is then larger in the held-out rows too, so favouring it "
        "looks like skill.",
    )
    page.figure(
        "bias",
        plot(bias, "n", facet="scenario", reference=0, xscale="log", ylabel="Estimate minus true error"),
        "Stratifying removes most of the bias when the design fixes equal classes. It adds a bias when the "
        "class sizes are random and there is no signal.",
    )
    page.table(
        "performance",
        {"True error": mean(results.Err_T), "Bias": bias, "RMSE": miss},
        "Against the true error rate of the forest (MCSE).",
        rows=["scenario", "n", "procedure"],
    )
