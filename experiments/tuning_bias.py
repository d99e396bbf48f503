"""The lowest of several cross-validation errors flatters the model that has it. Three corrections differ."""

import xarray as xr

from simstudy.analysis import between, concat, equal, greater, less, mean, measure, pick, selection
from simstudy.report import Page, panels, plot

# Tibshirani and Tibshirani (2009), Annals of Applied Statistics 3:822.
PUBLISHED = xr.DataArray(
    [[0.473, 0.524], [0.430, 0.577]],
    {"scenario": ["tall_noise", "wide_noise"], "procedure": ["minimum", "folds"]},
)
NOISE = ["tall_noise", "wide_noise"]
CHANCE = 0.5
# Bradley's liberal criterion: an interval keeps its level if it misses at most 1.5 times as often as it says.
LENIENCE = 1.5
UNBIASED = 0.015
RIVALS = "The minimum and its correction by folds are at least 0.027 off."
SETTINGS = {
    "tall_noise": "400 by 100, no signal",
    "wide_noise": "40 by 1000, no signal",
    "tall_signal": "400 by 100, signal",
    "wide_signal": "40 by 1000, signal",
}


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "The error of the model that was picked"
    page.names(
        {"minimum": "Minimum of CV", "folds": "By folds", "bootstrap": "By bootstrap", "nested": "Nested"}
    )
    page.names(SETTINGS)
    page.text(
        "Ten-fold CV picks k for k nearest neighbours from 1, 3, ..., 19, for two equally likely classes. "
        "All four methods share the folds and the pick, and are judged against that pick's true error. "
        "Without a signal that is 0.5."
    )
    picks, level = selection(pick(results, scenario=list(SETTINGS))), results.attrs["level"]
    estimate, bias = mean(picks.estimate), measure(picks, "bias", "truth")
    coverage = measure(picks, "coverage", "truth").sel(procedure=["minimum", "bootstrap", "nested"])
    published = estimate.sel(scenario=NOISE, procedure=PUBLISHED.procedure)

    page.claim(
        "The minimum of CV is below the true error of the model that it picks",
        less(bias.sel(procedure="minimum")),
        source="Varma and Simon (2006)",
    )
    page.claim(
        "For nearest neighbours without a signal, the minimum of CV and its correction by folds are near "
        "their published means",
        equal(published, PUBLISHED, tolerance=abs(PUBLISHED - CHANCE) / 2),
        source="Tibshirani and Tibshirani (2009)",
        note="The number is our mean less theirs. Each tolerance is half the way to the true 0.5, from 0.012 "
        "to 0.039. The paper does not give its values of k, and the design matters: with classes of exactly "
        "equal size, 40 rows give 0.444 and 0.604.",
    )
    page.claim(
        "For nearest neighbours, correcting the minimum of CV by folds overshoots the true error of the pick",
        greater(bias.sel(procedure="folds")),
        note="That correction, by Tibshirani and Tibshirani, adds the mean over folds of the pick's error "
        "less the fold's best.",
    )
    page.claim(
        "Without a signal, repeating the choice in an outer CV gives an unbiased error for the pick",
        equal(bias.sel(scenario=NOISE, procedure="nested"), tolerance=UNBIASED),
        source="Varma and Simon (2006)",
        note=RIVALS,
    )
    page.claim(
        "With 400 rows and no signal, the bootstrap correction of the minimum of CV is unbiased",
        equal(bias.sel(scenario="tall_noise", procedure="bootstrap"), tolerance=UNBIASED),
        note=f"That correction, by Tsamardinos and others, picks on resampled rows and scores on the rest. "
        f"{RIVALS}",
    )
    page.claim(
        "With 40 rows and no signal, the bootstrap correction of the minimum of CV is still optimistic",
        less(bias.sel(scenario="wide_noise", procedure="bootstrap")),
        note="Only slightly: 4,000 other replicates gave -0.004 (0.001). The minimum itself is over 0.08 too "
        "low.",
    )
    page.claim(
        "With a signal and 40 rows, the bootstrap and nested corrections of the minimum of CV are "
        "pessimistic, by under 0.04",
        between(bias.sel(scenario="wide_signal", procedure=["bootstrap", "nested"]), 0, 0.04),
        note="Like any cross-validation, they train on fewer rows than the pick does.",
    )
    page.claim(
        "The plain interval around the minimum of CV covers the true error of the pick too seldom",
        less(coverage.sel(procedure="minimum"), level),
    )
    page.claim(
        "The intervals of the bootstrap and nested corrections keep their level for the true error of the "
        "pick",
        greater(coverage.sel(procedure=["bootstrap", "nested"]), 1 - LENIENCE * (1 - level)),
        note=f"The number is the coverage of {level:.0%} intervals, which may miss up to {LENIENCE} times as "
        "often as they should.",
    )
    figure, (left, right) = panels(1, 2, height=2.8)
    xlabel = "Rows by inputs"
    plot(bias, "scenario", reference=0, xlabel=xlabel, ylabel="Bias for the pick's true error", ax=left)
    plot(coverage, "scenario", reference=level, xlabel=xlabel, ylabel="Coverage", ax=right)
    ticks = [name.replace(", ", ",\n") for name in SETTINGS.values()]
    for ax in (left, right):
        ax.set_xticks(range(len(ticks)), ticks, rotation=0, ha="center")
    page.figure(
        "corrections",
        figure,
        "The minimum is too low, and the correction by folds too high. That correction has no interval; the "
        f"others have the level {level:.0%}.",
    )
    page.table("estimates", estimate, "The mean estimate of the pick's error.", columns="procedure")
    compared = concat({"Here": published, "Published": PUBLISHED}, "source")
    page.table("published", compared, "Beside Tibshirani and Tibshirani (2009).", columns="source")
