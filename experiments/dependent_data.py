"""Dependence alone does not break cross-validation. It breaks when the held-out rows relate to the training
rows otherwise than the rows to be predicted will, so the right split depends on the target."""

import textwrap

import xarray as xr

from simstudy.analysis import controlled, controls_note, equal, greater, less, measure, pick
from simstudy.report import Page, panels, plot

# In % of the true error: half the standard deviation of one CV estimate on 200 independent rows.
# Wherever one scheme is claimed to be within it, a scheme or setting that misleads is off by over 10%.
TOLERANCE = 5
# Where shuffling is valid, only the folds' fewer rows and terms of the order 1/n are left: under 1%.
VALID = 1
METHODS = {"cv10": "Shuffled", "blocked": "Blocked", "gapped": "Blocked, with gaps", "rolling": "Rolling"}
IN_TIME = {
    "autoregression": "Autoregression",
    "far_future": "Autocorrelation, far future",
    "next_row": "Autocorrelation, next row",
    "drift": "Drift, next row",
}
SORTED = {"sorted_rows": "Sorted by the response"}
SETTINGS = IN_TIME | SORTED


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Cross-validation on ordered rows"
    page.names(METHODS | SETTINGS)
    results = pick(results, model="ols", scenario=list(SETTINGS), procedure=list(METHODS))
    bias = controlled(100 * measure(results, "relative_bias", "Err_T"), results, optional=True)
    autoregression, far_future, next_row, drift, sorted_rows = (bias.sel(scenario=name) for name in SETTINGS)

    page.text(
        "Least squares on 200 rows and five inputs. Shuffled and blocked CV have ten folds, a gap drops ten "
        "rows on each side of a block, and the rolling origin predicts each of the last 20 rows from all "
        f"earlier ones. Every number is a bias in % of the true error. {controls_note(bias)}"
    )
    page.claim(
        "Time series, hidden ordering and concept drift can each mislead K-fold CV",
        less(bias.sel(scenario=["far_future", "drift"], procedure="cv10"), -TOLERANCE)
        & greater(sorted_rows.sel(procedure="blocked"), TOLERANCE),
        source="Aslett",
        note="The number is a bias in % of the true error: of shuffled folds under autocorrelation and "
        "drift, and of folds in order on sorted rows.",
    )
    figure, axes = panels(1, 2, width_ratios=[4, 1])
    for ax, names, label in zip(axes, (IN_TIME, SORTED), ("Bias, % of true error", ""), strict=True):
        plot(bias.sel(scenario=list(names)), "scenario", reference=0, xlabel="", ylabel=label, ax=ax)
        ticks = [textwrap.fill(name, 16) for name in names.values()]
        ax.set_xticks(range(len(ticks)), ticks, rotation=0, ha="center")
    page.figure("bias", figure, "The bias of each scheme for Err_T. The panels differ in scale.")
    page.table(
        "bias",
        bias,
        "Bias, in % of the true error (MCSE).",
        rows="scenario",
        names=METHODS | SETTINGS,
    )

    with page.section("Time series"):
        page.claim(
            "Shuffled K-fold CV is over 5% too low for every time series",
            less(
                bias.sel(scenario=["autoregression", "far_future", "next_row"], procedure="cv10"), -TOLERANCE
            ),
            source="A common belief",
            note="Aslett says only that time series need careful attention.",
        )
        page.claim(
            "For an autoregression with enough lags, whose errors are uncorrelated, shuffled K-fold CV is "
            "within 1% of the true error",
            equal(autoregression.sel(procedure="cv10"), tolerance=VALID),
            source="Bergmeir, Hyndman and Koo",
        )
        page.claim(
            "With autocorrelated errors, blocks with or without gaps are within 5% of the error in the far "
            "future",
            equal(far_future.sel(procedure=["blocked", "gapped"]), tolerance=TOLERANCE),
            note="Inputs and noise have a correlation of 0.8 from one row to the next. Shuffled folds are "
            "21% too low.",
        )
        page.claim(
            "With autocorrelated errors, the rolling origin estimates the error at the next row and not that "
            "in the far future, while blocks are pessimistic for the next row",
            equal(next_row.sel(procedure="rolling"), tolerance=TOLERANCE)
            & less(far_future.sel(procedure="rolling"), -TOLERANCE)
            & greater(next_row.sel(procedure=["blocked", "gapped"]), TOLERANCE),
        )

    with page.section("Hidden ordering"):
        page.claim(
            "If independent rows arrive sorted, shuffling is the cure and every split in order is "
            "pessimistic",
            equal(sorted_rows.sel(procedure="cv10"), tolerance=VALID)
            & greater(sorted_rows.drop_sel(procedure="cv10"), TOLERANCE),
        )

    with page.section("Drift"):
        folds = drift.drop_sel(procedure="rolling")
        page.claim(
            "Under drift, K-fold CV is over 5% too low, whether shuffled, in blocks or with gaps",
            less(folds, -TOLERANCE),
        )
        page.claim(
            "Under drift, the rolling origin has less than half the bias of K-fold CV",
            equal(drift.sel(procedure="rolling") / folds, tolerance=0.5),
            note="The number is the ratio of the biases. Some remains, as earlier origins have drifted less.",
        )
        page.table(
            "rmse",
            measure(results, "rmse", "Err_T"),
            "Root mean squared error against Err_T (MCSE). The rolling origin tests few rows, and so is "
            "noisy.",
            rows="scenario",
            names=METHODS | SETTINGS,
        )
