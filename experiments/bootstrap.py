"""A resample holds about 63.2% of the rows, so scoring its fit on all rows is optimistic. The .632 estimate
makes up for that unless the rule overfits badly, and .632+ also then."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy import checks
from simstudy.core.problem import Problem, Values
from simstudy.methods.statistic import bootstrap_statistic

# Workers import this module, so the reporting libraries load only where they are used.
if TYPE_CHECKING:
    import xarray as xr

    from simstudy.report import Page

NAMES = {
    "apparent": "Apparent",
    "naive": "Naive",
    "optimism": "Optimism",
    "b632": ".632",
    "b632plus": ".632+",
    "err1": "Err1",
    "cv5": "5-fold",
    "loo": "LOO",
}
STATISTICS: dict[str, Any] = {"mean": np.mean, "median": np.median}


@dataclass
class OfFirstInput:
    """A statistic of the first input, with its bootstrap standard error and percentile interval."""

    statistic: str
    resamples: int = 200

    def __post_init__(self) -> None:
        checks.choice("statistic", self.statistic, STATISTICS)

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        statistic, column = STATISTICS[self.statistic], problem.data.X[:, 0]
        values = bootstrap_statistic(
            statistic, column, rng=rng, resamples=self.resamples, level=problem.level
        )
        return {name: values[name] for name in ("estimate", "se", "lower", "upper")}


def report(results: "xr.Dataset", page: "Page") -> None:
    page.title = "The bootstrap against cross-validation"
    page.names(NAMES)
    with page.section("One nearest neighbour without signal"):
        without_signal(results, page)
    with page.section("Linear discriminant analysis on 14 rows"):
        discriminant(results, page)
    with page.section("The variance of a statistic"):
        of_a_statistic(results, page)


def without_signal(results: "xr.Dataset", page: "Page") -> None:
    import xarray as xr

    from simstudy.analysis import between, equal, mean, pick
    from simstudy.report import plot

    error = mean(pick(results.estimate, scenario="no_signal", model="rule", procedure=list(NAMES)))
    published = xr.DataArray([0.184, 0.316], {"procedure": ["naive", "b632"]})
    page.claim(
        "For one nearest neighbour with a true error of 0.5, the naive bootstrap gives 0.184 and the .632 "
        "estimate 0.316",
        equal(error.sel(procedure=["naive", "b632"]), published, tolerance=0.005),
        source="The Elements of Statistical Learning, section 7.11",
        note="The published values are limits; at n = 100 the first is 0.183.",
    )
    page.claim(
        "For one nearest neighbour, the optimism bootstrap is as optimistic as the naive one",
        equal(error.sel(procedure="optimism"), error.sel(procedure="naive"), tolerance=0.001),
        note="Every fit has no error on its own rows, so the two coincide.",
    )
    page.claim(
        "For one nearest neighbour without signal, the out-of-bag bootstrap (Err1) and cross-validation give "
        "the true 0.5",
        equal(error.sel(procedure=["err1", "cv5", "loo"]), 0.5, tolerance=0.0075),
        note="The tolerance is half the bias of .632+.",
    )
    page.claim(
        "For one nearest neighbour without signal, .632+ is below the true 0.5, but by less than 0.03",
        between(error.sel(procedure="b632plus"), 0.47, 0.5),
        note="It caps Err1 at the error of a rule without information.",
    )
    page.figure(
        "no_signal",
        plot(error, "procedure", reference=0.5, xlabel="", ylabel="Mean estimate of the error rate"),
        "One nearest neighbour on 100 rows whose classes are coin flips. The dashed line is the truth.",
    )
    page.table(
        "no_signal", {"Mean estimate": error, "Published": published}, "For a true error of 0.5.", names=NAMES
    )


def discriminant(results: "xr.Dataset", page: "Page") -> None:
    import xarray as xr

    from simstudy.analysis import equal, greater, less, lowest, measure, pick
    from simstudy.report import panels, plot

    results = pick(results, scenario="lda", model="rule", procedure=list(NAMES))
    bias, spread, miss = (measure(results, name, "Err_T") for name in ("bias", "empirical_se", "rmse"))
    reference = xr.DataArray([0.149, 0.143, 0.111, 0.135], {"procedure": ["loo", "err1", "b632", "b632plus"]})
    page.claim(
        "For LDA on 14 rows, the apparent error and the naive and optimism bootstraps are optimistic, and "
        "the out-of-bag bootstrap (Err1) is pessimistic",
        less(bias.sel(procedure=["apparent", "naive", "optimism"])) & greater(bias.sel(procedure="err1")),
    )
    page.claim(
        "For LDA on 14 rows, .632 has the lowest RMSE for Err_T of the eight estimates",
        lowest(miss, procedure="b632"),
    )
    page.claim(
        "For LDA on 14 rows, .632+ has a lower RMSE for Err_T than 5-fold CV and leave-one-out",
        lowest(miss.sel(procedure=["b632plus", "cv5", "loo"]), procedure="b632plus"),
        source="Efron and Tibshirani",
    )
    page.claim(
        "For LDA on 14 rows, the RMSE of .632 is 0.111, as an independent simulation found",
        equal(miss.sel(procedure="b632"), reference.sel(procedure="b632").item(), tolerance=0.012),
        note="The tolerance is half the way to the 0.135 of .632+. The references for .632+, Err1 and "
        "leave-one-out lie too close together to be told apart.",
    )
    figure, (left, right) = panels(1, 2)
    plot(bias, "procedure", reference=0, xlabel="", ylabel="Bias", ax=left)
    plot(miss, "procedure", xlabel="", ylabel="Root mean squared error", ax=right)
    page.figure(
        "lda", figure, "Estimates of the error rate against Err_T: 5 inputs, class means ±1 on the first."
    )
    page.table(
        "lda",
        {"Bias": bias, "SD": spread, "RMSE": miss, "Reference RMSE": reference},
        "Against Err_T (MCSE), beside an independent simulation. Details of the design matter: Err1's RMSE "
        "falls by 0.002 with 200 resamples instead of 50, and by 0.005 if LDA is given equal priors.",
        names=NAMES,
    )


def of_a_statistic(results: "xr.Dataset", page: "Page") -> None:
    from simstudy.analysis import (
        controlled,
        controls_note,
        equal,
        greater,
        mean,
        measure,
        pick,
        setting,
        variance,
    )

    n = setting(results, "scenarios.statistic.dgp.n")
    results = pick(results, scenario="statistic", model="rule", procedure=list(STATISTICS))
    estimated, true = controlled(mean(results.se**2), results, optional=True), variance(results.estimate)
    coverage = measure(results, "coverage", 0.0)
    page.text(f"The statistics are the mean and the median of {n} standard normal values.")
    page.claim(
        "The bootstrap variance of a mean is right but for the factor (n - 1)/n",
        equal(n * estimated.sel(procedure="mean"), (n - 1) / n, tolerance=0.015),
        note=f"The number is the mean bootstrap variance over the exact 1/n, at n = {n}. Without the factor "
        f"it would be 1. {controls_note(estimated)}",
    )
    page.claim(
        f"The bootstrap variance of a median of {n} normal values is too large",
        greater((estimated / true).sel(procedure="median"), 1),
    )
    page.table(
        "statistic",
        {
            "Bootstrap variance": estimated,
            "True variance": true,
            "Ratio": estimated / true,
            "Coverage": coverage,
        },
        f"The mean bootstrap variance, and the coverage of {results.attrs['level']:.0%} percentile intervals "
        "(MCSE).",
        names={"procedure": "Statistic"},
    )
