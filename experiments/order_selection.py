"""The three examples of Wong's lecture: an AR order, a subset of inputs and a subset of tones."""

import numpy as np
import xarray as xr

from simstudy.analysis import concat, equal, exceeds, greater, less, mean, pick, selection, setting
from simstudy.report import Page, plot

NAMES = {
    "autoregression": "AR order",
    "regression": "Regression subset",
    "known_tones": "Known tones",
    "estimated_tones": "Estimated tones",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "mdl": "MDL",
    "cv10": "10-fold CV",
}
# For the chance of a false tone. That of a false single parameter is 0.022 more for AIC, 0.008 for BIC.
TOLERANCE = xr.DataArray([0.02, 0.004], {"procedure": ["aic", "bic"]})


def true_sizes(results: xr.Dataset) -> xr.DataArray:
    """Where the DGP marks a candidate as true, its size. Estimated frequencies have no such mark."""
    marked: xr.DataArray = results.complexity.where(results.true_model == 1).max(["replicate", "model"])
    tones = np.count_nonzero(setting(results, "scenarios.estimated_tones.dgp.amplitudes"))
    return marked.where(results.scenario != "estimated_tones", tones)


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Choosing an order, a subset and a set of tones"
    page.names(NAMES)
    page.text(
        "All criteria use log loss. AR orders from 0 are fitted to one common sample. Every regression "
        "subset has an intercept. Each tone has its own phase, in circular complex noise; it counts as two "
        "parameters if its frequency is known, and three if that is estimated. Cross-validation repeats "
        "the search for a subset in every fold, and is left out where frequencies are estimated."
    )
    results = pick(results, loss="log")
    picks, size = selection(results), true_sizes(results)
    right_size = (picks.complexity == size).where(picks.complexity.notnull())
    correct = mean(picks.correct.where(picks.scenario != "estimated_tones", right_size))
    too_large, regret = mean(exceeds(picks.complexity, size)), mean(picks.regret)
    too_small = mean(exceeds(size, picks.complexity))

    page.claim(
        "Among AR orders, subsets and tones, BIC finds the true model more often than AIC",
        greater(correct.sel(procedure="bic"), correct.sel(procedure="aic")),
        note="With estimated frequencies, the true model means the true number of tones.",
    )
    page.claim(
        "AIC picks too large a model more often than too small a one",
        greater((too_large - too_small).sel(procedure="aic")),
    )
    small_sample = regret.sel(scenario="regression")
    page.claim(
        "Among regression subsets on few rows, AICc's pick predicts better than AIC's",
        less(small_sample.sel(procedure="aicc"), small_sample.sel(procedure="aic")),
    )
    page.claim(
        "Among AR orders, subsets and tones, MDL finds the true model more often than AIC",
        greater(correct.sel(procedure="mdl") - correct.sel(procedure="aic")),
    )
    with page.section("Tones"):
        absent = setting(results, "scenarios.known_tones.dgp.amplitudes").count(0)
        n = setting(results, "scenarios.known_tones.dgp.n")
        chance = xr.DataArray([np.exp(-2), 1 / n], {"procedure": ["aic", "bic"]})
        false_share = mean(picks.complexity - size) / absent
        known = false_share.sel(scenario="known_tones", procedure=["aic", "bic"])
        page.claim(
            "Each absent tone of known frequency gets in with chance exp(-2) under AIC and 1/n under BIC",
            equal(known, chance, tolerance=TOLERANCE),
            note="The number is the share of absent tones that are picked, less that chance. The tolerance "
            "is 0.02 for AIC and 0.004 for BIC.",
        )
        estimated = too_large.sel(scenario="estimated_tones")
        page.claim(
            "With estimated frequencies, AIC adds false tones in over 90% of samples",
            greater(estimated.sel(procedure="aic"), 0.9),
            note="The highest peak of pure noise gains about 2 log n in deviance, and AIC charges 6.",
        )
    with page.section("All criteria"):
        outcomes = {"Too small": too_small, "True model": correct, "Too large": too_large}
        page.table(
            "choices",
            outcomes | {"Regret": regret},
            "Shares of picks, and regret in log loss (MCSE).",
            names=NAMES,
            rows=["scenario", "procedure"],
        )
        page.table(
            "known_tones",
            {"Simulated": known, "Large n": chance},
            "The chance that an absent tone of known frequency is picked.",
            names=NAMES,
        )
        page.figure(
            "choices",
            plot(
                concat(outcomes, "outcome"),
                "outcome",
                series="procedure",
                facet="scenario",
                reference=[0, 1],
                xlabel="",
                ylabel="Share of picks",
            ),
            "What each criterion picks. A wrong subset of the true size is in none of the three groups.",
        )
        total = regret * setting(results, "dgp.n")
        page.figure(
            "regret",
            plot(total, "scenario", reference=0, xlabel="", ylabel="Regret in log loss, times $n$"),
            "The log loss of the model picked, less that of the best model on the path.",
        )
