"""A hold-out set gives an unbiased estimate, with a valid standard error, of the error of the model fitted to
the training split. Neither carries over to the model refitted to all rows."""

import xarray as xr

from simstudy.analysis import (
    along,
    equal,
    expected_error,
    greater,
    increasing,
    less,
    mean,
    measure,
    pick,
    rmse,
    setting,
    variance,
)
from simstudy.report import Page, panels, plot

# For the refitted model the estimate is 3% too high with 10 of 100 rows held out, and more with more.
BIAS_TOLERANCE = 0.02
# Dividing the variance of 10 losses by 10 and not 9 would be 10% off.
VARIANCE_TOLERANCE = 0.05
# Two points of coverage.
COVERAGE_TOLERANCE = 0.02
XLABEL = "Share of the rows held out"
SPLIT, REFIT = "Model of the training split", "Model refitted to all rows"

# Percent of 90% intervals that miss, for a 50/50 split, from an independent simulation.
REFERENCE = {SPLIT: 14, REFIT: 40}


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Hold-out estimates, before and after refitting"
    results = along(pick(results, model="ols", loss="squared", family="HoldOut"), "test_fraction")
    nominal = 1 - results.attrs["level"]
    tested = (results.test_fraction * setting(results, "dgp.n") + 0.5) // 1
    estimate, split_error, err = results.estimate, results.split_error, expected_error(results)

    with page.section("Bias"):
        page.claim(
            "The hold-out estimate is unbiased for the error of the model fitted to the training split",
            equal(mean(estimate) / mean(split_error), 1, tolerance=BIAS_TOLERANCE),
            source="Aslett",
        )
        bias = {SPLIT: mean(estimate - split_error), REFIT: mean(estimate - results.Err_T)}
        page.claim(
            "The hold-out estimate is conservative for the model refitted to all rows",
            greater(bias[REFIT]),
            source="Aslett",
        )
        page.claim(
            "The bias of the hold-out estimate for the refitted model grows with the share of rows held out",
            increasing(bias[REFIT], "test_fraction"),
        )

    with page.section("The standard error"):
        actual = rmse(estimate, split_error)
        reported = mean(results.se**2)
        page.claim(
            "The standard error of a hold-out estimate is the standard deviation of the held-out losses",
            equal(reported * tested / actual**2, 1, tolerance=VARIANCE_TOLERANCE),
            source="Aslett",
            note="The number is its mean square over the mean squared error of the estimate.",
        )
        page.claim(
            "The standard error of a hold-out estimate is the standard deviation of the held-out losses over "
            "the root of their number",
            equal(reported / actual**2, 1, tolerance=VARIANCE_TOLERANCE),
            note="The number is its mean square over the mean squared error of the estimate.",
        )
        parts = {
            "Mean squared standard error": reported,
            "Variance of the split's true error": variance(split_error),
            "Squared sample size bias": (mean(split_error) - err) ** 2,
        }
        total, mse = sum(parts.values()), measure(results, "mse", "Err")
        page.claim(
            "The hold-out estimate's MSE for Err is the mean squared standard error, plus the variance of "
            "the split's true error, plus the squared sample size bias",
            equal(total / mse, 1, tolerance=VARIANCE_TOLERANCE),
            source="Aslett, with the corrected standard error",
            note="The number is the sum over the MSE. After a 50/50 split each part is over a tenth of it.",
        )
        figure, (left, right) = panels(1, 2)
        plot(
            {
                "SD of the losses": (reported * tested) ** 0.5,
                r"SD of the losses / $\sqrt{n_\mathrm{test}}$": reported**0.5,
            },
            "test_fraction",
            curves={"Actual RMSE or MSE": actual},
            connect=False,
            xlabel=XLABEL,
            ylabel="Standard error",
            ax=left,
        )
        left.set_ylim(bottom=0)
        plot(parts, "test_fraction", ax=right)
        plot(
            {"Sum of the three parts": total},
            "test_fraction",
            curves={"Actual RMSE or MSE": mse},
            connect=False,
            xlabel=XLABEL,
            ylabel="Mean squared error",
            ax=right,
        )
        page.figure(
            "standard_error",
            figure,
            "Left: the root mean square of each standard error, and the actual error for the split's model. "
            "Right: the three parts of the mean squared error for Err, of which it sees only one.",
        )

    with page.section("Coverage"):
        missed = {
            SPLIT: measure(results, "miscoverage", "split_error"),
            REFIT: measure(results, "miscoverage", "Err_T"),
        }
        added = missed[REFIT] - missed[SPLIT]
        page.text(
            f"The intervals have the level {1 - nominal:.0%}. Those of Bates, Hastie and Tibshirani have 90%."
        )
        page.claim(
            "Refitting to all rows can spoil the coverage of a hold-out interval",
            greater(added.sel(test_fraction=0.5), COVERAGE_TOLERANCE),
            source="Aslett, after Bates, Hastie and Tibshirani",
            note="The number is the rise in the share of intervals that miss, after a 50/50 split.",
        )
        page.claim(
            "After an 80/20 split, refitting costs a hold-out interval less than two points of coverage",
            less(added.sel(test_fraction=0.2), COVERAGE_TOLERANCE),
            note="The bias is then small beside the standard error.",
        )
        page.claim(
            "Under squared loss, the normal hold-out interval misses even the error of the split's own model "
            "too often",
            greater(missed[SPLIT], nominal),
            note="Squared errors are skewed, and few rows are held out.",
        )
        figure, (left, right) = panels(1, 2)
        plot(bias, "test_fraction", reference=0, xlabel=XLABEL, ylabel="Bias", ax=left)
        percent = {name: 100 * share for name, share in missed.items()}
        plot(
            percent,
            "test_fraction",
            reference=100 * nominal,
            xlabel=XLABEL,
            ylabel="Intervals that miss, in %",
            ax=right,
        )
        right.set_ylim(bottom=0)
        page.figure(
            "refitting",
            figure,
            "Bias and misses for the true error of either model. Dashed: no bias, and the nominal rate.",
        )
        page.table(
            "misses",
            percent,
            "Percent of intervals that miss. For a 50/50 split at n = 100, an independent simulation "
            f"of 90% intervals gave {REFERENCE[SPLIT]} and {REFERENCE[REFIT]}, with an unknown standard "
            "error. Refitting 20,000 further data sets without this package gave 13.4 (0.2) and 38.5 (0.3).",
            rows="test_fraction",
            names={"test_fraction": XLABEL},
        )
