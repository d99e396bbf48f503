"""The apparent error is too low by 2 σ² trace(M)/n for any fit ŷ = My, and Mallows' Cp adds that back."""

from typing import Any

import numpy as np
import xarray as xr

from simstudy.analysis import (
    concat,
    controlled,
    controls_note,
    equal,
    exceeds,
    greater,
    increasing,
    less,
    mean,
    pick,
    setting,
)
from simstudy.report import Page, panels, plot

NAMES = {
    "ols": "Least squares",
    "ridge": "Ridge",
    "knn": "Nearest neighbours",
    "kernel": "Nadaraya-Watson",
    "spline": "Smoothing spline",
}
SMOOTHERS = {"linear": ["ols", "ridge"], "curve": ["knn", "kernel", "spline"]}
# In degrees of freedom. A count that is off by one, as without the intercept, fails.
# The controls explain most of the noise for least squares, and least where Cp estimates σ² for a curve.
LEAST_SQUARES, SMOOTHER, CP = 0.4, 0.6, 0.75


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "The optimism of the apparent error"
    page.names(NAMES)
    results = pick(results, loss="squared")
    with page.section("Optimism and degrees of freedom"):
        linear_smoothers(results, page)
    with page.section("Least squares against its exact values"):
        exact_values(results, page)
    with page.section("On average, and not in every sample"):
        single_samples(results, page)


def linear_smoothers(results: xr.Dataset, page: Page) -> None:
    page.text(
        "Least squares and ridge are fitted to a linear signal, and the other three smoothers to a sine "
        "curve. Optimism is Err_in less the apparent error. It is given in units of 2 σ²/n, the charge for "
        "one degree of freedom."
    )
    results = results.assign(
        charge=2 * setting(results, "dgp.sigma", default=1) ** 2 / setting(results, "dgp.n")
    )
    parts = [
        pick(results, scenario=name, estimator=keys).drop_vars("scenario") for name, keys in SMOOTHERS.items()
    ]
    fits = xr.concat(parts, "model", data_vars="all")
    apparent, cp = pick(fits, procedure="apparent"), pick(fits, procedure="cp")
    optimism = controlled(mean((fits.Err_in - apparent.estimate) / fits.charge), fits, optional=True)
    cp_bias = controlled(mean((cp.estimate - fits.Err_in) / fits.charge), fits, optional=True)
    trace = mean(cp.df)
    excess = optimism - trace

    page.claim("The apparent error is biased down for Err_in", greater(optimism), source="Aslett; Wong")
    page.claim(
        "The harder least squares fits, by using more inputs, the greater its optimism",
        increasing(optimism.sel(estimator="ols"), "complexity"),
        source="Wong",
    )
    page.claim(
        "For least squares with d coefficients fixed in advance, the expected optimism is 2d σ²/n",
        equal(excess.sel(estimator="ols"), tolerance=LEAST_SQUARES),
        source="Aslett; Wong",
        note="The number is the optimism in units of 2 σ²/n, less d. After a search the formula fails: see "
        "covariance_penalty.",
    )
    page.claim(
        "For ridge, nearest neighbours, Nadaraya-Watson and splines, the expected optimism is "
        "2 σ² trace(M)/n",
        equal(excess.sel(estimator=["ridge", *SMOOTHERS["curve"]]), tolerance=SMOOTHER),
        source="Aslett",
        note="The number is the optimism in units of 2 σ²/n, less trace(M).",
    )
    page.claim(
        "For five linear smoothers, Cp with σ² estimated from the data is unbiased for the expected Err_in",
        equal(cp_bias, tolerance=CP),
        note="The number is the bias in units of 2 σ²/n.",
    )
    figure, (left, right) = panels(1, 2)
    layout: dict[str, Any] = {
        "series": "estimator",
        "connect": False,
        "xscale": "linear",
        "xlabel": r"$\mathrm{trace}(M)$",
    }
    first_cell = {str(dim): 0 for dim in trace.dims if dim != "model"}
    df = trace.isel(**first_cell).value.reset_coords(drop=True)
    plot(
        optimism.isel(**first_cell).assign_coords(df=df),
        "df",
        curves={"Theory": lambda df: df},
        ylabel=r"Optimism, in units of $2\sigma^2/n$",
        ax=left,
        **layout,
    )
    plot(
        cp_bias.isel(**first_cell).assign_coords(df=df),
        "df",
        reference=0,
        ylabel=r"Bias of $C_p$, in units of $2\sigma^2/n$",
        ax=right,
        **layout,
    )
    page.figure(
        "optimism",
        figure,
        "Five smoothers lie on one line (left), so Cp is unbiased (right). Fits to the same data share "
        f"their Monte Carlo error. {controls_note(optimism)}",
    )
    page.table(
        "optimism",
        {"trace(M)": trace, "Optimism": optimism, "Bias of Cp": cp_bias},
        "Mean degrees of freedom, and optimism and bias in units of 2 σ²/n (MCSE).",
    )


def exact_values(results: xr.Dataset, page: Page) -> None:
    large, small = (full_model(pick(results, scenario=name)) for name in ("linear", "small"))
    page.claim(
        "For a straight line (d = 2), the apparent error averages σ²(1 - d/n), and Err_in and Cp σ²(1 + d/n)",
        equal(small["Simulated"], small["Exact"], tolerance=0.001),
        note="The number is the simulated mean less the exact one, over σ². On these 20 rows, one "
        "coefficient more or fewer would move it by 0.05. All three errors are linear in the controls. "
        + controls_note(small["Simulated"]),
    )
    page.table("least_squares", large, "Mean errors (MCSE) over σ², with all inputs of the linear signal.")


def full_model(results: xr.Dataset) -> dict[str, Any]:
    """The mean errors of least squares on all inputs, in units of the noise variance."""
    n, p = setting(results, "dgp.n"), int(np.max(setting(results, "dgp.p")))
    noise = setting(results, "dgp.sigma", default=1) ** 2
    full = pick(results, model=f"ols[size={p}]")
    full = pick(full, p=p) if "p" in full.dims else full
    apparent, cp = (pick(full, procedure=name).estimate for name in ("apparent", "cp"))
    errors = {"Apparent": apparent, "Err_in": full.Err_in, "Cp": cp}
    simulated = concat({name: mean(each / noise) for name, each in errors.items()}, "error")
    return {
        "Simulated": controlled(simulated, full, optional=True),
        "Exact": 1 + xr.DataArray([-1, 1, 1], {"error": list(errors)}) * (p + 1) / n,
    }


def single_samples(results: xr.Dataset, page: Page) -> None:
    small = pick(results, scenario="small", model="ols[size=1]", procedure="apparent")
    reversed_ = controlled(mean(exceeds(small.estimate, small.Err_T)), small, optional=True)
    page.text("A straight line (d = 2, with the intercept) is fitted to 20 rows.")
    page.claim(
        "The training error is below Err_T in every sample",
        less(reversed_, 0.01),
        source="Wong, read literally",
        note="He writes the inequality without an expectation. The number is the share of samples in which "
        "it fails, for a straight line on 20 rows.",
    )
    page.claim("The training error is below Err_T on average", less(mean(small.estimate - small.Err_T)))
    page.claim(
        "For a straight line on 20 rows, the training error exceeds Err_T in 24% of samples, as an "
        "independent simulation found",
        equal(reversed_, 0.24, tolerance=0.03),
        note="The tolerance covers that figure's rounding and the Monte Carlo error of both. Without "
        "optimism the share would be near a half. " + controls_note(reversed_),
    )
