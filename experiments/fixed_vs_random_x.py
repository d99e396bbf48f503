"""Err_in keeps the training inputs. At new inputs least squares does worse, by a factor that d/n sets."""

import xarray as xr

from simstudy.analysis import (
    between,
    controlled,
    controls_note,
    equal,
    expected_error,
    greater,
    increasing,
    less,
    mean,
    pick,
    setting,
)
from simstudy.report import Page, panels, plot
from simstudy.report.layout import legend

# Relative. Errors within 2% are taken as the same.
SAME = 0.02
# Err_in and the residual sum of squares are linear in the controls, which so leave them no Monte Carlo error.
# The nearest rival is GCV, which is up to 1.6% too low.
EXACT = 0.001


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Fixed and random inputs"
    page.names({"cp": "$C_p$", "random_x_cp": "Random-X $C_p$", "gcv": "GCV"})
    results = pick(results, model="ols", loss="squared")
    n, p = results.n, results.p
    share = ((p + 1) / n).reset_coords(drop=True)
    exact_in = setting(results, "dgp.sigma", default=1) ** 2 * (1 + share)
    err = expected_error(results)
    err_in, err_t, estimate = (
        controlled(mean(each), results, optional=True)
        for each in (results.Err_in, results.Err_T, results.estimate)
    )
    gap = err_t / err_in - 1
    bias = estimate / err - 1

    with page.section("The two targets"):
        page.text(
            f"Least squares has d = p + 1 coefficients, and the inputs are normal. {controls_note(estimate)}"
        )
        page.claim(
            "Err_in averages σ²(1 + d/n), and Err_T averages Err = σ²(1 + 1/n)(n - 2)/(n - d - 1)",
            equal(err_in / exact_in, 1, tolerance=EXACT) & equal(err_t / err, 1, tolerance=SAME),
            note="The number is the simulated mean over the exact one. The two formulas differ by up to 62%.",
        )
        page.claim(
            "For least squares, the error at new inputs exceeds Err_in, the more so as d grows",
            greater(gap) & increasing(gap, "p"),
        )
        large = gap.sel(n=n.max().item())
        page.claim(
            "Err_in is close to Err_T if the inputs are a random sample and n is large",
            equal(large, tolerance=SAME),
            source="Wong",
            note="Read as within 2% on average at the largest n, for every d. The number is the relative "
            "gap.",
        )
        smallest = n.min().item()
        few, many = (p.values[held.sel(n=smallest)] for held in (share < 0.1, share > 0.3))
        page.claim(
            f"At n = {smallest}, Err_in is within 2% of Err_T if d/n is below 0.1, and over 10% off if d/n "
            "is above 0.3",
            equal(gap.sel(n=smallest, p=few), tolerance=SAME) & greater(gap.sel(n=smallest, p=many), 0.1),
            note="The relative gap is about (d/n)²/(1 - (d/n)²), so n must be large beside d.",
        )
        figure, (left, right) = panels(1, 2)
        errors = {r"$\mathrm{Err}_T$": err_t, r"$\mathrm{Err}_\mathrm{in}$": err_in}
        exact = {r"$\mathrm{Err}$, exact": err, r"$\sigma^2(1 + d/n)$": exact_in}
        plot(
            {label: each.sel(n=smallest) for label, each in errors.items()},
            "p",
            connect=False,
            curves={label: each.sel(n=smallest) for label, each in exact.items()},
            xscale="linear",
            ylabel=f"Mean squared error at $n$ = {smallest}",
            ax=left,
        )
        plot(
            (100 * gap).assign_coords(share=share),
            "share",
            series="n",
            connect=False,
            curves={"Limit for large $n$": lambda x: 100 * x**2 / (1 - x**2)},
            xscale="linear",
            xlabel="Coefficients per row, $d/n$",
            ylabel=r"Excess of $\mathrm{Err}_T$ over $\mathrm{Err}_\mathrm{in}$, in %",
            ax=right,
        )
        right.get_lines()[-1].set_linestyle(":")
        legend(figure)
        page.figure(
            "targets", figure, "The two errors part as inputs are added (left), by d/n and not n (right)."
        )

    with page.section("Estimates of each"):
        page.text(
            "All three estimates are multiples of the residual sum of squares. The controls explain all of "
            "its variation, so with them only rounding error is left."
        )
        page.claim(
            "Cp is unbiased for the expected Err_in",
            equal(estimate.sel(procedure="cp") / exact_in, 1, tolerance=EXACT),
            source="Aslett",
            note="The number is their ratio. With half the penalty, Cp would be up to 38% too low.",
        )
        page.claim(
            "With d/n above 0.3, Cp underestimates Err by more than 5%",
            less(bias.sel(procedure="cp", n=smallest, p=many), -0.05),
        )
        page.claim(
            "Random-X Cp is unbiased for Err",
            equal(estimate.sel(procedure="random_x_cp") / err, 1, tolerance=EXACT),
            source="Rosset and Tibshirani",
            note="The number is their ratio.",
        )
        page.claim(
            "With d/n above 0.3, GCV underestimates Err, but by less than 2%",
            between(bias.sel(procedure="gcv", n=smallest, p=many), -SAME, -EXACT),
            note="The number is the relative bias.",
        )
        page.figure(
            "bias",
            plot(
                100 * bias,
                "p",
                facet="n",
                reference=0,
                xscale="linear",
                ylabel=r"Bias, in % of $\mathrm{Err}$",
            ),
            "Cp misses the extra variance at new inputs. Random-X Cp adds it, and GCV nearly does.",
        )
        page.table(
            "errors",
            {
                "Err_in": err_in,
                "Exact Err_in": exact_in,
                "Cp": estimate.sel(procedure="cp"),
                "Err_T": err_t,
                "Exact Err": err,
                "Random-X Cp": estimate.sel(procedure="random_x_cp"),
            },
            "Means (MCSE) beside the exact expectations.",
            rows=["n", "p"],
        )
