"""AIC estimates the expected log loss and so predicts well. BIC and MDL find a true model if there is one."""

from typing import Any

import xarray as xr
from scipy.special import chdtr

from simstudy.analysis import (
    along,
    concat,
    controlled,
    controls_note,
    decreasing,
    equal,
    greater,
    increasing,
    less,
    lowest,
    mean,
    pick,
    selection,
)
from simstudy.report import Page, panels, plot

CRITERIA = ["aic", "bic", "mdl"]
# By the number of larger candidates, AIC's limiting chance of the true model in an independent simulation.
INDEPENDENT = xr.DataArray([0.843, 0.788, 0.735], {"larger": [1, 2, 5]})
TRUE_SIZE = 2


def limiting_chance(larger: int) -> float:
    """That a random walk with steps chi^2_1 - 2 stays below 0 for `larger` steps, by Spitzer's recursion."""
    chances = [1.0]
    for steps in range(1, larger + 1):
        chances.append(sum(float(chdtr(j, 2 * j)) * chances[steps - j] for j in range(1, steps + 1)) / steps)
    return chances[-1]


def exact_bias(n: Any, d: int = 8) -> Any:
    """Of AIC for 2n Err, in a true linear model with d coefficients, normal inputs and normal noise."""
    return n + 2 * (d + 1) - n * (n + 1) * (n - 2) / ((n - d - 1) * (n - d - 2))


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "AIC against BIC"
    page.names({"aic": "AIC", "bic": "BIC", "mdl": "MDL", "loo": "Leave-one-out"})
    results = pick(results, loss="log")
    one_true = pick(results, scenario="one_true", estimator="nested", procedure=CRITERIA)
    none_true = pick(results, scenario="none_true", estimator="nested", procedure=CRITERIA)
    with page.section("What AIC estimates"):
        estimand(one_true, pick(results, scenario="logistic", model="logistic"), page)
    with page.section("When one candidate is true"):
        identification(one_true, page)
    with page.section("When no candidate is true"):
        prediction(none_true, page)


def estimand(linear: xr.Dataset, logistic: xr.Dataset, page: Page) -> None:
    n, largest = linear.n, linear.n.max().item()
    full = pick(linear, model="nested[size=7]", procedure="aic")
    bias = controlled(2 * mean(full.estimate - full.Err_T) * n, full, optional=True)
    exact = exact_bias(n.where(n > 10))
    left_over = exact.sel(n=largest).item()
    page.claim(
        "For large n, AIC estimates 2n times the expected log loss",
        equal(bias.sel(n=largest), tolerance=1.1),
        source="Aslett",
        note="The number is AIC's bias for a normal linear model with 9 parameters, at the largest n. At "
        "n = 360, a charge for one parameter more would make it 1.3, and for one fewer -2.7.",
    )
    page.claim(
        f"At n = {largest}, AIC is still too low: its bias is the exact {left_over:.2f}, and not 0",
        less(bias.sel(n=largest)) & equal(bias.sel(n=largest), left_over, tolerance=abs(left_over) / 2),
        note="For d coefficients and normal inputs the bias is n + 2(d + 1) - n(n + 1)(n - 2)/((n - d - 1)"
        f"(n - d - 2)). The tolerance is half of that. {controls_note(bias)}",
    )
    page.claim(
        "At small n, AIC is below 2n times the expected log loss of a linear model",
        less(bias.sel(n=n.min().item())),
    )
    aic, loo = (pick(logistic, procedure=name).estimate for name in ("aic", "loo"))
    distance = mean(2 * n * abs(aic - loo))
    page.claim(
        "AIC approaches 2n times the leave-one-out log loss, in each data set",
        decreasing(distance, "n") & less(distance.sel(n=largest), 0.5),
        source="Aslett; Stone",
        note="For a logistic regression, their mean distance falls with n, to under a quarter of one "
        "parameter's charge.",
    )
    figure, (left, right) = panels(1, 2)
    plot(
        bias,
        "n",
        xscale="log",
        reference=0,
        connect=False,
        curves={"Exact bias": exact},
        ylabel=r"Mean of AIC $-\ 2n\,\mathrm{Err}_T$",
        title="Linear model",
        ax=left,
    )
    plot(
        distance.assign_coords(procedure="aic"),
        "n",
        xscale="log",
        reference=0,
        ylabel=r"Mean of $|$AIC $-\ 2n\,$LOO$|$",
        title="Logistic regression",
        ax=right,
    )
    page.figure(
        "estimand",
        figure,
        "AIC's bias (left), and its distance from leave-one-out (right), vanish although AIC grows with n. "
        f"Left: {controls_note(bias)}",
    )


def identification(results: xr.Dataset, page: Page) -> None:
    page.text("The candidates are the first 0 to 7 inputs, and the first two are the true model.")
    largest = results.n.max().item()
    picks = {
        larger: selection(results.isel(model=results.complexity <= TRUE_SIZE + larger))
        for larger in INDEPENDENT.larger.values.tolist()
    }
    by_rivals = concat({larger: mean(each.correct) for larger, each in picks.items()}, "larger")
    correct, aic = by_rivals.sel(larger=5), by_rivals.sel(procedure="aic", n=largest)
    limit = INDEPENDENT.copy(data=[limiting_chance(larger) for larger in picks])
    consistent = correct.sel(procedure=["bic", "mdl"])
    page.claim(
        "If a candidate is true, BIC and MDL find it ever more often as n grows",
        increasing(consistent, "n") & greater(consistent.sel(n=largest), 0.9),
        note="Their share must rise at every step, and pass 90%.",
    )
    page.claim(
        "Even for large n, AIC does not settle on the true model",
        less(aic, 0.9),
        source="Aslett",
        note="Read as a share below 90% at the largest n, with 1, 2 or 5 larger candidates.",
    )
    page.claim(
        "AIC's chance of the true model levels off at 0.843, 0.787 and 0.735 with 1, 2 and 5 larger "
        "candidates",
        equal(aic, limit, tolerance=0.04),
        note="The number is the share at the largest n less the exact limit. Neighbouring limits are over "
        "0.05 apart.",
    )
    page.figure(
        "true_model",
        plot(
            correct,
            "n",
            xscale="log",
            reference=1,
            curves={"AIC's limit": limit.sel(larger=5)},
            ylabel="Chance of picking the true model",
        ),
        "How often each criterion picks the true model, with five larger candidates.",
    )
    page.table(
        "aic_limit",
        {f"AIC at n = {largest}": aic, "Exact limit": limit, "Independent simulation": INDEPENDENT},
        "AIC's chance (MCSE) of picking the true model. At finite n it is below the limit, as the variance "
        "is estimated: at n = 360 by about 0.003, 0.004 and 0.007.",
        names={"larger": "Larger candidates"},
    )
    page.claim(
        "With a true candidate and large n, BIC predicts better than AIC",
        less(*(mean(picks[5].regret).sel(n=largest, procedure=name) for name in ("bic", "aic"))),
    )


def prediction(results: xr.Dataset, page: Page) -> None:
    page.text(
        "Coefficients decay as j^-1.5, and every candidate omits some. Regret is the log loss of the model "
        "picked less that of the best candidate for the same training set."
    )
    largest, picks = results.n.max().item(), selection(results)
    regret, size = mean(picks.regret), mean(picks.complexity)
    page.claim(
        "With no true candidate and large n, AIC's choice has about the smallest loss available",
        decreasing(regret.sel(procedure="aic"), "n") & less(regret.sel(procedure="aic", n=largest), 0.007),
        source="Aslett",
        note="Its regret in log loss must fall at every step of n, to under 0.007. At n = 360, MDL's is "
        "0.008 and BIC's 0.009.",
    )
    page.claim(
        "With no true candidate and large n, AIC predicts better than BIC and MDL",
        lowest(regret.sel(n=largest), procedure="aic"),
    )
    figure, (left, right) = panels(1, 2)
    plot(regret * results.n, "n", xscale="log", reference=0, ylabel=r"Regret in log loss, times $n$", ax=left)
    best = along(results, "complexity").Err_T.idxmin("complexity")
    plot(
        size,
        "n",
        xscale="log",
        curves={"Best candidate": mean(best)},
        ylabel="Mean number of inputs picked",
        ax=right,
    )
    page.figure(
        "prediction",
        figure,
        "The best size grows with n. AIC overfits when n is small; BIC and MDL lag behind, and pay once n "
        "is large.",
    )
    page.table(
        "regret",
        {"Regret": regret, "Inputs picked": size},
        "Means (MCSE) when no candidate is true.",
        rows=["n", "procedure"],
    )
