"""Cross-validation is read as an estimate of Err_T, the error of the model at hand. It usually says more
about Err, the average of Err_T over training sets."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.analysis import (
    MonteCarlo,
    concat,
    correlation,
    equal,
    expected_error,
    greater,
    less,
    mean,
    measure,
    pick,
    sd,
)
from simstudy.analysis.moments import mean_at
from simstudy.report import Page, panels, plot, with_mcse
from simstudy.report.layout import BAR, legend
from simstudy.report.style import COLOURS

# A correlation below 0.1 explains less than 1% of the variance of Err_T.
NEGLIGIBLE = 0.1
METHODS = {"cv2": "2-fold CV", "cv5": "5-fold CV", "cv10": "10-fold CV", "loo": "Leave-one-out"}
ERR, ERR_T = r"$\mathrm{Err}$", r"$\mathrm{Err}_T$"
NAVY = "#08306B"
ESL = "The Elements of Statistical Learning"

# From an independent simulation of 600 training sets.
REFERENCE = xr.Dataset(
    {
        "Err": ("complexity", [0.245, 0.185, 0.115, 0.121]),
        "correlation": ("complexity", [-0.60, -0.12, 0.07, -0.28]),
    },
    {"complexity": [1, 5, 10, 20]},
)


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "What cross-validation estimates"
    page.names(METHODS)
    results = pick(results, loss="squared")
    ols = pick(results, scenario="least_squares", model="ols", procedure=list(METHODS))
    subsets = pick(results, scenario="best_subset", estimator="subset", procedure=["cv10", "loo"])
    subsets = subsets.swap_dims(model="complexity")
    sparse = pick(results, scenario="sparse_logistic", model="lasso", procedure=["cv10"])
    cases = {
        "Least squares": ols,
        "Best single input": pick(subsets, complexity=1),
        "Sparse logistic regression": sparse,
    }

    with page.section("Three learners"):
        figure, axes = panels(1, 3, height=2.4)
        for ax, (title, case) in zip(axes, cases.items(), strict=True):
            scatter(ax, case, title)
        axes[0].set_ylabel("10-fold CV estimate")
        legend(figure)
        page.figure(
            "headline",
            figure,
            "10-fold CV against the true squared error of the fitted model, in up to 2,000 training sets. "
            "CV ignores that error for least squares (n = 100, p = 20), moves against it for the best one of "
            "20 inputs (n = 80), and follows it for the logistic lasso (n = 90, p = 1,000). The dots omit "
            "the largest 1% of Err_T; means and correlations use all training sets. Monte Carlo standard "
            "errors are in parentheses.",
        )
        tenfold = {title: pick(case, procedure="cv10") for title, case in cases.items()}
        measures: dict[str, Callable[[xr.Dataset], MonteCarlo]] = {
            "SD of Err_T": lambda case: sd(case.Err_T),
            "SD of CV": lambda case: sd(case.estimate),
            "Correlation": related,
            "RMSE for Err": lambda case: measure(case, "rmse", "Err"),
            "RMSE for Err_T": lambda case: measure(case, "rmse", "Err_T"),
        }
        page.table(
            "learners",
            {
                name: concat({title: of(case) for title, case in tenfold.items()}, "Learner")
                for name, of in measures.items()
            },
            "10-fold CV as an estimate of either target.",
        )

    with page.section("Least squares"):
        page.claim(
            "For least squares, CV is closer to Err than to Err_T",
            less(closeness(pick(ols, procedure=["cv5", "cv10", "loo"])), 1),
            source="Aslett, after Bates, Hastie and Tibshirani; Wong",
            note="The number is the RMSE for Err over that for Err_T, with 5 folds or more.",
        )
        page.claim(
            "For least squares, CV is uncorrelated with Err_T at every K",
            equal(related(ols), 0, tolerance=NEGLIGIBLE),
            note="A correlation below 0.1 explains less than 1% of the variance. For the best single input "
            "it is -0.5, and for the logistic lasso 0.6.",
        )
        page.table(
            "least_squares",
            {
                "Correlation": related(ols),
                "Reference": xr.zeros_like(related(ols).value),
                "RMSE ratio": closeness(ols),
            },
            "Correlation with Err_T beside that of an independent simulation, and the RMSE for Err over that "
            "for Err_T.",
            names=METHODS,
        )

    with page.section("Best subset regression"):
        page.claim(
            "For best subsets, 10-fold CV is closer to Err than to Err_T at every size",
            less(closeness(subsets).sel(procedure="cv10"), 1),
            source=f"{ESL}, figure 7.14",
        )
        page.figure(
            "subset_curves",
            subset_curves(subsets),
            f"Figure 7.14 of {ESL}: error curves of 100 training sets, and how far CV lies from each target.",
        )
        page.claim(
            "For best subsets that are small or large, CV is negatively correlated with Err_T",
            less(related(subsets).sel(complexity=[1, 5, 20])),
            source=f"{ESL}, figure 7.15",
            note="At sizes 1, 5 and 20. Near the true size, 10, the correlation is slightly positive.",
        )
        page.figure(
            "subset_correlation",
            subset_correlation(subsets),
            f"Figure 7.15 of {ESL}: CV against Err_T at three subset sizes, and their correlation at all.",
        )
        shown = pick(subsets, procedure="cv10", complexity=REFERENCE.complexity.values)
        page.table(
            "best_subset",
            {
                "Err": expected_error(shown),
                "Reference Err": REFERENCE.Err,
                "Correlation": related(shown),
                "Reference correlation": REFERENCE.correlation,
            },
            "Err, and the correlation of 10-fold CV with Err_T. The reference is an independent simulation "
            "of 600 training sets, whose correlations have standard errors of 0.04 to 0.06.",
            names={"complexity": "Subset size"},
        )

    with page.section("Sparse logistic regression"):
        page.claim(
            "Whatever the learner, CV is closer to Err than to Err_T",
            less(closeness(sparse), 1),
            source="Aslett and Wong, read as a general rule",
            note="Tested on the logistic lasso. Bates, Hastie and Tibshirani prove it for least squares.",
        )
        page.claim(
            "For the logistic lasso, CV is positively correlated with Err_T",
            greater(related(sparse), NEGLIGIBLE),
            note="Whether a training set reveals the four true inputs decides both CV and Err_T.",
        )


def related(case: xr.Dataset) -> MonteCarlo:
    return correlation(case.estimate, case.Err_T)


def closeness(case: xr.Dataset) -> MonteCarlo:
    """Below 1 where CV is closer to Err than to Err_T."""
    ratio: MonteCarlo = measure(case, "rmse", "Err") / measure(case, "rmse", "Err_T")
    return ratio


def first_cell(case: xr.Dataset) -> xr.Dataset:
    """A panel of single training sets has room for one cell of a user's grid."""
    return case.isel({dim: 0 for dim in case.dims if dim not in ("replicate", "procedure", "complexity")})


def scatter(ax: Axes, case: xr.Dataset, title: str) -> None:
    """10-fold CV against Err_T, with its mean in each tenth of the training sets."""
    case = first_cell(pick(case, procedure="cv10"))
    truth, estimate = case.Err_T, case.estimate
    ax.set_title(title, weight="bold", pad=15)
    number = with_mcse(related(case)).replace("-", "\N{MINUS SIGN}")
    ax.text(0.5, 1.03, f"correlation {number}", ha="center", size=8, transform=ax.transAxes)
    ax.set_xlabel(f"True error of the fitted model, {ERR_T}")
    if truth.isnull().all():
        return
    dots = case.isel(replicate=slice(2000))
    dots = dots.where(dots.Err_T <= truth.quantile(0.99))
    ax.plot(dots.Err_T, dots.estimate, "o", color=COLOURS[6], ms=1.8, mew=0, alpha=0.45)
    ax.plot([], [], "o", color=COLOURS[6], ms=2.5, mew=0, label="One training set")
    tenth = 10 * truth.copy(data=truth.values.argsort().argsort()) // truth.size
    member = tenth == xr.DataArray(np.arange(10), dims="tenth")
    x, y = mean(truth, where=member), mean(estimate, where=member)
    ax.errorbar(x.value, y.value, BAR * y.mcse, fmt="D-", color=NAVY, ms=2.5, zorder=4, label="Decile means")
    err = case.Err.item()
    ax.axline((err, err), slope=1, color=COLOURS[1], label="Perfect estimate")
    ax.axhline(err, color="black", linestyle="--", label=f"Average error, {ERR}")
    ax.locator_params(nbins=5)


def subset_curves(subsets: xr.Dataset) -> Figure:
    figure, (*axes, last) = panels(2, 2, height=1.9, sharex=True)
    subsets = first_cell(subsets).drop_sel(complexity=0, errors="ignore")
    tenfold, loo = (subsets.sel(procedure=name) for name in ("cv10", "loo"))
    curves = {
        f"True error {ERR_T}": subsets.Err_T,
        "10-fold CV": tenfold.estimate,
        "Leave-one-out": loo.estimate,
    }
    for ax, (title, errors) in zip(axes, curves.items(), strict=True):
        some = errors.isel(replicate=slice(100)).transpose("complexity", ...)
        ax.plot(some.complexity, some, color=COLOURS[6], linewidth=0.3, alpha=0.5)
        ax.plot(some.complexity, errors.mean("replicate"), color=COLOURS[1], label="Mean of the curves")
        ax.plot(some.complexity, subsets.Err, color="black", linestyle="--", label=ERR)
        ax.set(title=title, ylabel="Squared error")
        ax.sharey(axes[0])
    axes[2].set_xlabel("Subset size")
    apart = mean(abs(subsets.estimate - subsets.Err_T))
    plot(
        apart,
        "complexity",
        curves={
            f"10-fold CV from {ERR}": mean_at(
                lambda err: abs(tenfold.estimate - err), expected_error(tenfold)
            )
        },
        names={name: f"{METHODS[name]} from {ERR_T}" for name in ("cv10", "loo")},
        title="Distance from the target",
        xlabel="Subset size",
        ylabel="Mean absolute difference",
        ax=last,
    )
    return figure


def subset_correlation(subsets: xr.Dataset) -> Figure:
    figure, (*axes, last) = panels(2, 2, height=2.2)
    for ax, size in zip(axes, (1, 5, 10), strict=True):
        scatter(ax, pick(subsets, complexity=size), f"Subset size {size}")
        ax.set_ylabel("10-fold CV estimate")
    plot(
        related(subsets).drop_sel(complexity=0),
        "complexity",
        series="procedure",
        reference=0,
        xlabel="Subset size",
        ylabel=f"Correlation with {ERR_T}",
        ax=last,
    )
    return figure
