"""Training error falls with complexity. Test error is noise, squared bias and variance, and turns up again.

The designs follow figures 7.1 and 7.3 of The Elements of Statistical Learning (ESL).
"""

import xarray as xr

from simstudy.analysis import along, decreasing, equal, greater, increasing, less, mean, pick
from simstudy.report import Page, panels, plot

# Err of best subset under squared loss, from 600 replicates of an independent simulation.
INDEPENDENT = xr.DataArray([0.245, 0.185, 0.115, 0.121], {"complexity": [1.0, 5.0, 10.0, 20.0]})
SAMPLES_DRAWN = 50
ESL = "The Elements of Statistical Learning"


def path(results: xr.Dataset, scenario: str, estimator: str) -> xr.Dataset:
    return along(pick(results, scenario=scenario, estimator=estimator, procedure="apparent"), "complexity")


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Bias, variance and complexity"
    lasso = pick(path(results, "lasso", "lasso"), loss="squared")
    knn, subset = path(results, "neighbours", "knn"), path(results, "subsets", "subset")
    with page.section("Training and test error"):
        training_and_test(lasso, page)
    with page.section("The decomposition"):
        decomposition(knn, subset, lasso, page)


def training_and_test(lasso: xr.Dataset, page: Page) -> None:
    page.text("The lasso is fitted to a sparse linear signal. A smaller penalty makes it more complex.")
    training, test = mean(lasso.estimate), mean(lasso.Err_T)
    page.claim(
        "The lasso's training error falls as its penalty shrinks",
        increasing(training, "complexity"),
        source=f"{ESL}, figure 7.1",
    )
    page.claim(
        "The gap between the lasso's test and training error widens as its penalty shrinks",
        decreasing(test - training, "complexity"),
        source=f"{ESL}, figure 7.1",
    )
    middle = test.isel(complexity=lasso.sizes["complexity"] // 2)
    page.claim(
        "The lasso's test error is lower in the middle of its path than at either end",
        greater(test.isel(complexity=[0, -1]) - middle),
        source=f"{ESL}, figure 7.1",
    )
    figure, (ax,) = panels()
    plot(
        {"Test error": test, "Training error": training},
        "complexity",
        reference=lasso.noise_variance.mean().item(),
        xscale="log",
        xlabel=r"Lasso penalty $\alpha$ (complexity rises to the right)",
        ylabel="Mean squared error",
        ax=ax,
    )
    first_cell = {dim: 0 for dim in test.dims if dim != "complexity"}
    some = (
        lasso.isel(first_cell).isel(replicate=slice(SAMPLES_DRAWN)).transpose("complexity", "replicate", ...)
    )
    for bars, single in zip(ax.containers, (some.Err_T, some.estimate), strict=False):
        ax.plot(some.complexity, single, color=bars[0].get_color(), alpha=0.15, linewidth=0.4, zorder=1)
    ax.invert_xaxis()
    page.figure(
        "training_and_test",
        figure,
        f"After ESL figure 7.1. Thin lines are the first {SAMPLES_DRAWN} training sets, points are means "
        "over all, and the dashed line is the noise variance.",
    )


def decomposition(knn: xr.Dataset, subset: xr.Dataset, lasso: xr.Dataset, page: Page) -> None:
    page.text(
        "Two noiseless classes lie in a cube of 20 uniform inputs. Nearest neighbours learn whether the "
        "first input exceeds 1/2, and best subset whether the first ten sum to over 5. Bias and variance "
        "are those of the fitted mean, estimated without bias from two independent training sets in each "
        "replicate."
    )
    knn_squared, subset_squared = pick(knn, loss="squared"), pick(subset, loss="squared")
    for_knn, for_subset, for_lasso = (
        mean(fits.noise_variance + fits.squared_bias + fits.variance) / mean(fits.Err_T)
        for fits in (knn_squared, subset_squared, lasso)
    )
    page.claim(
        "Under squared loss, Err is noise plus squared bias plus variance",
        equal(for_knn, 1, tolerance=0.02)
        & equal(for_subset, 1, tolerance=0.02)
        & equal(for_lasso, 1, tolerance=0.03),
        source=f"{ESL}, section 7.3",
        note="The number is the sum over Err, for nearest neighbours, best subset and the lasso, which alone "
        "has noise. Each of the three terms is over a third of Err somewhere.",
    )
    page.claim(
        "More neighbours raise the squared bias and lower the variance",
        increasing(mean(knn_squared.squared_bias), "complexity")
        & decreasing(mean(knn_squared.variance), "complexity"),
        source=f"{ESL}, section 7.3",
    )
    variance = mean(subset_squared.variance)
    page.claim(
        "The variance of best subset rises with its size",
        increasing(variance, "complexity"),
        source="A common belief",
    )
    page.claim(
        "Best subset varies more at size 5, where the choice of inputs is in doubt, than with all 20 inputs",
        greater(variance.sel(complexity=5), variance.sel(complexity=20)),
    )
    change = mean(knn.Err_T).sel(complexity=21) - mean(knn.Err_T).sel(complexity=7)
    page.claim(
        "From 7 to 21 neighbours the squared error rises while the 0-1 error falls",
        greater(change.sel(loss="squared")) & less(change.sel(loss="zero_one")),
        source=f"After {ESL}, figure 7.3",
        note="Bias costs nothing under 0-1 loss while the fit stays on the right side of 1/2.",
    )
    figure, axes = panels(2, 2, height=2.0, sharey=True)
    columns = (
        ("Nearest neighbours", knn, "Number of neighbours $k$"),
        ("Best subset", subset, "Subset size"),
    )
    for row, (loss, task) in enumerate((("squared", "regression"), ("zero_one", "classification"))):
        for column, (name, fits, xlabel) in enumerate(columns):
            scored = pick(fits, loss=loss)
            plot(
                {
                    "Expected error": mean(scored.Err_T),
                    "Squared bias": mean(scored.squared_bias),
                    "Variance": mean(scored.variance),
                },
                "complexity",
                title=f"{name}, {task}",
                xscale="linear",
                xlabel=xlabel,
                ylabel="" if column else "0-1 loss" if row else "Squared loss",
                ax=axes[2 * row + column],
            )
    for ax in axes[::2]:
        ax.invert_xaxis()
    page.figure(
        "decomposition",
        figure,
        "After ESL figure 7.3, with complexity rising to the right. Both rows have the same bias and "
        "variance, but only in the top row do they add up to the error.",
    )

    errors = pick(subset_squared, complexity=INDEPENDENT.complexity.values).Err_T
    page.claim(
        "Err of best subset at sizes 1, 5, 10 and 20 agrees with an independent simulation",
        equal(mean(errors), INDEPENDENT, tolerance=0.005),
        note="The tolerance is less than the gap between sizes 10 and 20.",
    )
    their_mcse = errors.std("replicate").max().item() / 600**0.5
    page.table(
        "best_subset",
        {"Err": mean(errors), "Independent": INDEPENDENT},
        "Err (MCSE) of best subset under squared loss. The independent values are rounded to three "
        f"decimals, and their 600 replicates imply an MCSE of up to {their_mcse:.4f}.",
        names={"complexity": "Subset size"},
    )
