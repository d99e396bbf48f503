"""Leave-one-out is said to vary most, as its fits share nearly all their rows. That depends on the learner:
it varies least for least squares, and most where one row can overturn the fit."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.analysis import (
    MonteCarlo,
    along,
    concat,
    decreasing,
    equal,
    exceeds,
    greater,
    highest,
    less,
    lowest,
    mean,
    measure,
    pick,
    sd,
    setting,
    variance,
)
from simstudy.report import Page, panels, plot, with_mcse
from simstudy.report.layout import BAR, legend
from simstudy.report.style import COLOURS, GREY

# A correlation below 0.1 changes the variance of 2-fold CV by less than a tenth.
NEGLIGIBLE = 0.1
OLS, SUBSET, VOTE = "Least squares", "Best single input", "Majority vote"
LEARNERS = (OLS, SUBSET, VOTE)

# Standard deviations from independent simulations; those of best subsets rest on 600 training sets.
REFERENCE = xr.DataArray(
    [[0.40, 0.24, 0.22, 0.205], [0.064, 0.070, 0.077, 0.148]],
    {"Learner": [OLS, VOTE], "procedure": ["kfold[k=2]", "kfold[k=5]", "kfold[k=10]", "loo"]},
)
SUBSET_REFERENCE = xr.DataArray(
    [[0.035, 0.053], [0.038, 0.049], [0.022, 0.022], [0.020, 0.017]],
    {"complexity": [1, 5, 10, 20], "procedure": ["kfold[k=10]", "loo"]},
)


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Does leave-one-out have the highest variance?"
    results = pick(results, family=["KFold", "LOO"]).sortby("k")
    labels = zip(results.procedure.values, results.k.values, strict=True)
    names = {label: "Leave-one-out" if np.isnan(k) else f"{k:g}-fold" for label, k in labels}
    subsets = along(pick(results, scenario="best_subset", estimator="subset", loss="squared"), "complexity")
    cases = {
        OLS: pick(results, scenario="least_squares", model="ols", loss="squared"),
        SUBSET: pick(subsets, complexity=1),
        VOTE: pick(results, scenario="majority_vote", model="vote", loss="zero_one"),
    }
    spread = concat({title: sd(case.estimate) for title, case in cases.items()}, "Learner")
    stable, unstable = spread.sel(Learner=OLS), spread.sel(Learner=[SUBSET, VOTE])

    with page.section("Variance against the number of folds"):
        page.figure(
            "headline",
            headline(spread),
            "The standard deviation of the CV estimate over training sets, with 95% Monte Carlo intervals: "
            "least squares (n = 100, p = 20), the best one of 20 inputs (n = 80), and a majority vote on 100 "
            "coin flips. The loss is squared, and 0-1 for the vote.",
        )
        page.claim(
            "Leave-one-out has a higher variance than 2-fold CV",
            greater(spread.sel(procedure="loo") / spread.sel(k=[2]), 1),
            source="Aslett",
            note="The number is the ratio of their standard deviations.",
        )
        page.claim(
            "For least squares, leave-one-out varies less than K-fold CV", lowest(stable, procedure="loo")
        )
        page.claim(
            "For the best single input and for a majority vote, leave-one-out varies more than K-fold CV",
            highest(unstable, procedure="loo"),
        )
        page.table(
            "spread",
            {"SD": spread, "Reference": REFERENCE},
            "Standard deviation of the CV estimate, beside that of an independent simulation.",
            rows=["Learner", "procedure"],
            names=names,
        )
        ties = mean(exceeds(pick(cases[VOTE], procedure="loo").estimate, 0.5))
        if not ties.dims:
            page.text(
                "If the coin flips are tied, leaving out any one turns the vote against it, and the estimate "
                "is 1. With 100 flips that has probability 0.0796, which makes the exact standard deviation "
                f"0.150. The share of ties in this run is {with_mcse(ties)}."
            )
        by_size = sd(subsets.estimate)
        ratio = by_size.sel(procedure="loo") / by_size.sel(k=[10])
        page.claim(
            "Leave-one-out varies more than 10-fold CV for small best subsets, and less for the full model",
            greater(ratio.sel(complexity=[1, 5]), 1) & less(ratio.sel(complexity=20), 1),
            note="Subsets of 1 and 5 of the 20 inputs, against all 20.",
        )
        page.table(
            "subset_spread",
            {"SD": by_size.sel(procedure=SUBSET_REFERENCE.procedure.values), "Reference": SUBSET_REFERENCE},
            "Best subsets. The reference is an independent simulation of 600 training sets, with standard "
            "errors of 3% to 6%.",
            rows=["complexity", "procedure"],
            names=names | {"complexity": "Subset size"},
        )

    with page.section("Mean squared error"):
        squares = {
            target: concat({title: measure(case, "mse", target) for title, case in cases.items()}, "Learner")
            for target in ("Err", "Err_T")
        }
        page.claim(
            "For least squares, CV's mean squared error for Err falls with K, down to leave-one-out",
            decreasing(squares["Err"].sel(Learner=OLS), "procedure"),
        )
        page.claim(
            "For the best single input and for a majority vote, leave-one-out has a higher mean squared "
            "error for Err than K-fold CV",
            highest(squares["Err"].sel(Learner=[SUBSET, VOTE]), procedure="loo"),
        )
        errors = {
            r"MSE for $\mathrm{Err}_T$": squares["Err_T"],
            r"MSE for $\mathrm{Err}$": squares["Err"],
            "Variance": spread**2,
        }
        page.figure(
            "mse",
            by_learner(errors, "Mean squared error"),
            "Mean squared error for either target. The gap between that for Err and the variance is squared "
            "bias. For the vote both targets are 1/2 and CV is unbiased, so the three coincide.",
        )

    with page.section("Where the variance comes from"):
        page.text(
            """With K equal folds whose mean errors have variance v and covariance c, the variance of CV is
            v/K from pairs of rows within a fold, plus (K - 1)c/K from pairs in different folds. The usual
            standard error from the K fold means estimates (v - c)/K, so it misses exactly c."""
        )
        folds = concat({t: case.k.fillna(setting(case, "dgp.n")) for t, case in cases.items()}, "Learner")
        total = concat({title: variance(case.estimate) for title, case in cases.items()}, "Learner")
        covariance = total - concat({title: mean(case.se**2) for title, case in cases.items()}, "Learner")
        between = covariance * (1 - 1 / folds)
        within = total - between
        related = covariance / (within * folds)
        page.claim(
            "With two folds, whose fits share no rows, the fold errors are uncorrelated",
            equal(related.sel(k=[2]), 0, tolerance=NEGLIGIBLE),
            source="A common belief",
            note="Aslett says only that the two models are uncorrelated, which is true. Each half is the "
            "other's test set, so their errors still depend on each other.",
        )
        page.claim("With two folds, the fold errors are positively correlated", greater(related.sel(k=[2])))
        page.claim(
            "Covariance between folds adds less variance to leave-one-out than to 2- and 5-fold CV for least "
            "squares, and more for the best single input",
            less(between.sel(Learner=OLS, procedure="loo"), between.sel(Learner=OLS, k=[2, 5]))
            & greater(between.sel(Learner=SUBSET, procedure="loo"), between.sel(Learner=SUBSET, k=[2, 5])),
        )
        page.figure(
            "covariance",
            by_learner(
                {"Variance": total, "Within folds": within, "Between folds": between}, "Variance of CV"
            ),
            "The variance of CV, and its two parts.",
        )


def fold_axis(ax: Axes, k: xr.DataArray) -> None:
    labels = ["LOO" if np.isnan(each) else f"{each:g}" for each in k.values]
    ax.set_xticks(range(k.size), labels, rotation=0, ha="center")
    ax.set(xlabel="Number of folds $K$", xlim=(-0.4, k.size - 0.5))


def headline(spread: MonteCarlo) -> Figure:
    figure, axes = panels(1, 3, height=2.4)
    # A panel has room for one cell of a user's grid.
    spread = spread.isel(**{str(dim): 0 for dim in spread.dims if dim not in ("Learner", "procedure")})
    k = spread.value.k
    for ax, title in zip(axes, LEARNERS, strict=True):
        own = spread.sel(Learner=title)
        value, reach, spots = own.value.values, BAR * own.mcse.values, np.arange(k.size)
        ax.plot(spots, value, color=COLOURS[0])
        for at, label, colour, marker in (
            (k.notnull().values, "$K$-fold CV", COLOURS[0], "o"),
            (k.isnull().values, "Leave-one-out (LOO)", "black", "^"),
        ):
            ax.errorbar(spots[at], value[at], reach[at], fmt=marker, color=colour, ms=4.5, label=label)
        loo = own.sel(procedure="loo")
        ax.axhline(loo.value.item(), color=GREY, linewidth=0.7, linestyle=(0, (4, 2)), zorder=1)
        ratio = with_mcse(loo / own.isel(procedure=0))
        ax.set_title(title, weight="bold", pad=15)
        ax.text(
            0.5, 1.03, f"LOO / {k.values[0]:g}-fold = {ratio}", ha="center", size=8, transform=ax.transAxes
        )
        ax.set_ylim(0, 1.08 * ax.get_ylim()[1])
        ax.locator_params(axis="y", nbins=5)
        fold_axis(ax, k)
    axes[0].set_ylabel("SD of the CV estimate")
    legend(figure)
    return figure


def by_learner(lines: Mapping[str, MonteCarlo], ylabel: str) -> Figure:
    figure, axes = panels(1, 3, height=2.25)
    for ax, title in zip(axes, LEARNERS, strict=True):
        own = {label: line.sel(Learner=title) for label, line in lines.items()}
        plot(own, "procedure", connect=True, reference=0, title=title, ax=ax)
        fold_axis(ax, next(iter(own.values())).value.k)
    axes[0].set_ylabel(ylabel)
    return figure
