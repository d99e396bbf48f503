"""K-fold CV estimates the error of a fit to n - n/K rows: it is pessimistic, most at small K."""

from typing import Any

import numpy as np
import xarray as xr

from simstudy.analysis import (
    controlled,
    controls_note,
    decreasing,
    equal,
    expected_error,
    greater,
    mean,
    pick,
    setting,
)
from simstudy.report import Page, plot

# It is divided by the root of K, as the controls explain more of the noise with more folds.
TOLERANCE = 0.035
# Between the exact biases of leave-one-out and 20-fold CV, which average 0.23% and 1.25% over the shipped n.
NEARLY_UNBIASED = 0.004


def least_squares_error(rows: Any, p: Any) -> Any:
    """Err of least squares with an intercept on p Gaussian inputs, in units of the noise variance."""
    return (1 + 1 / rows) * (rows - 2) / (rows - p - 2).where(rows > p + 2)


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "The bias of K-fold cross-validation"
    results = pick(results, model="ols", loss="squared", family=["KFold", "LOO"]).sortby("k")
    n, p = results.n, setting(results, "dgp.p")
    noise = setting(results, "dgp.sigma", default=1) ** 2
    folds = results.k.fillna(n)
    labels = zip(results.procedure.values, results.k.values, strict=True)
    page.names({label: "Leave-one-out" if np.isnan(k) else f"$K$ = {k:g}" for label, k in labels})

    # Folds differ in size by one row when K does not divide n.
    small = n // folds
    in_large_folds = (n % folds) * (small + 1) / n
    in_small, in_large = least_squares_error(n - small, p), least_squares_error(n - small - 1, p)
    predicted = noise * (in_small + in_large_folds * (in_large.fillna(0) - in_small))

    cv = controlled(mean(results.estimate), results, optional=True).assign_coords(
        folds=folds, rows=n - n / folds
    )
    err = expected_error(results)
    bias = cv / err - 1

    page.text(
        "The learner is least squares on Gaussian inputs, whose Err is known exactly for every n. "
        + controls_note(cv)
    )
    page.claim(
        "K-fold CV estimates Err(n - n/K), the expected error of a fit to the rows outside one fold",
        equal(cv / predicted, 1, tolerance=TOLERANCE / folds**0.5),
        note="The number is the mean estimate divided by Err(n - n/K), for least squares. The tolerance is "
        "2.5% with two folds and 1.1% with ten, where Err(n) would be at least 13% and 1.3% off.",
    )
    rows = xr.DataArray(np.linspace(0.95 * cv.value.rows.min().item(), n.max().item(), 200), dims="rows")
    curve = (noise * least_squares_error(rows, p)).assign_coords(rows=rows)
    page.figure(
        "learning_curve",
        plot(
            cv,
            "rows",
            series="procedure",
            connect=False,
            curves={r"$\mathrm{Err}(m)$, exact": curve},
            xlabel="Training rows per fit, $m = n - n/K$",
            ylabel="Prediction error",
            xscale="linear",
        ),
        "Mean CV estimates for every n and K, placed at the number of rows that each fit sees.",
    )

    page.claim(
        "The bias of K-fold CV falls as K grows, and leave-one-out has the lowest",
        decreasing(bias, "procedure"),
        source="Aslett, for the two ends",
    )
    page.claim("With 10 folds or fewer, CV overestimates Err(n)", greater(bias.sel(k=[2, 5, 10])))
    page.claim(
        "Leave-one-out is nearly unbiased for Err(n)",
        equal(bias.sel(family="LOO").mean("n"), tolerance=NEARLY_UNBIASED),
        source="Wong",
        note="The number is the relative bias, averaged over n. Its exact value is 0.23%, and that of "
        "20-fold CV 1.25%.",
    )
    page.figure(
        "bias",
        plot(
            100 * bias,
            "folds",
            series="n",
            reference=0,
            xlabel="Number of folds $K$",
            ylabel=r"Bias, in % of $\mathrm{Err}(n)$",
        ),
        "Relative bias against the number of folds. Each line ends at leave-one-out, K = n.",
    )
    page.table(
        "bias",
        {"Mean estimate": cv, "Err(n - n/K)": predicted, "Err(n)": err, "Bias": cv - err},
        "Mean CV estimates (MCSE) beside the exact expected errors.",
        rows=["n", "procedure"],
    )
