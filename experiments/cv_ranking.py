"""Nearly all the variation of a CV error is the noise in the responses, which says nothing about Err_T. That
noise is common to all models and cancels in a difference, so CV can still rank them (Wager, 2020)."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from simstudy import checks
from simstudy.core.data import Data
from simstudy.core.estimator import Context, Estimator, Solver
from simstudy.core.fit import Fit
from simstudy.estimators import OLS

# Workers import this module, so the reporting libraries load only where they are used.
if TYPE_CHECKING:
    import xarray as xr

    from simstudy.report import Page

SURE = 0.98
# Below this correlation, CV explains under 1% of the variance of Err_T. For a sparse lasso it is 0.6.
UNRELATED = 0.1


@dataclass
class Sieve(Estimator):
    """Least squares on the first n^`power` inputs, so its excess error falls like n^(`power` - 1).

    n counts all rows, and the folds keep that number of inputs.
    """

    power: float

    def __post_init__(self) -> None:
        checks.number("power", self.power, above=0, below=1)

    def train(self, data: Data, context: Context) -> Fit:
        fit: Fit = self.solver(data, context).full
        return fit

    def solver(self, data: Data, context: Context) -> Solver:
        return OLS(columns=list(range(math.ceil(len(data) ** self.power)))).solver(data, context)


def report(results: "xr.Dataset", page: "Page") -> None:
    page.title = "Cross-validation ranks models that it cannot assess"
    page.text(
        "Two inputs matter. The lean and the wide model use the first n^0.2 and n^0.45 inputs, so their "
        "excess errors vanish at different rates, both between 1/n and 1/√n, as Wager assumes. The fixed "
        "pair uses two and three inputs at every n."
    )
    with page.section("Ranking two models"):
        ranking(results, page)
    with page.section("Estimating the error of one"):
        assessing(results, page)


def ranking(results: "xr.Dataset", page: "Page") -> None:
    from simstudy.analysis import concat, greater, increasing, less, mean, pick, selection
    from simstudy.analysis.cells import coordinate
    from simstudy.report import plot

    pairs = {"Different rates": ["lean", "wide"], "Fixed pair": ["two", "three"]}
    picks = {name: selection(pick(results, procedure="cv5", model=pair)) for name, pair in pairs.items()}
    right = concat(
        {name: mean((p.regret == 0).where(p.regret.notnull())) for name, p in picks.items()}, "Models"
    )
    at_largest = right.sel(n=coordinate(results, "n").max().item())

    page.claim(
        "CV identifies the better of two models consistently, if their excess errors vanish at different "
        "rates",
        increasing(right.sel(Models="Different rates"), "n")
        & greater(at_largest.sel(Models="Different rates"), SURE),
        source="Wager",
        note="The chance of picking the lower Err_T rises with n, to above 98%.",
    )
    page.claim(
        "CV identifies the better of any two models consistently",
        greater(at_largest, SURE),
        source="Aslett, read as a general rule",
        note="He gives Wager's result without its conditions. Read as a chance above 98% at the largest n.",
    )
    page.claim(
        "Between two true models of fixed size, CV keeps picking the worse one more than a tenth of the time",
        less(right.sel(Models="Fixed pair"), 0.9),
        note="Their difference and its noise both shrink like 1/n. Even leave-one-out tends only to 0.843.",
    )
    page.figure(
        "ranking",
        plot(right, "n", reference=1, ylabel="Chance of picking the better model"),
        "How often 5-fold CV picks the model with the lower Err_T.",
    )
    page.table("ranking", right, "The chance of picking the better model (MCSE).", rows="n")


def assessing(results: "xr.Dataset", page: "Page") -> None:
    from simstudy.analysis import equal, greater, increasing, measure, pick, sd
    from simstudy.analysis.cells import coordinate
    from simstudy.report import panels, plot

    results = pick(results, procedure="cv5", model=["lean", "wide"])
    bias, miss, related = (measure(results, name, "Err_T") for name in ("bias", "rmse", "correlation"))
    spread = sd(results.Err_T)
    smallest = coordinate(results, "n").min().item()
    names = {"lean": "Lean model", "wide": "Wide model"}

    page.claim(
        "CV is a biased estimate of the generalisation error",
        greater(bias.sel(n=smallest, model="wide")),
        source="Aslett, citing Wager",
        note="Tested for the wide model at the smallest n. The bias comes from training on fewer rows. "
        "Wager's own result is about noise, not bias.",
    )
    page.claim(
        "For least squares, bias explains less than a tenth of the mean squared distance from CV to Err_T",
        equal(bias / miss, tolerance=0.1**0.5),
        note="The number is the bias divided by the root mean squared error.",
    )
    page.claim(
        "For least squares, CV says next to nothing about Err_T, and its noise outgrows the variation of "
        "Err_T",
        equal(related, tolerance=UNRELATED) & increasing(miss / spread, "n"),
        source="Wager",
        note="Their correlation is near 0, and the root mean squared error rises in units of the SD of "
        "Err_T.",
    )
    figure, (left, right) = panels(1, 2)
    plot(related, "n", reference=0, ylabel=r"Correlation of CV with $\mathrm{Err}_T$", names=names, ax=left)
    left.set_ylim(-0.5, 1)
    label = r"RMSE of CV / SD of $\mathrm{Err}_T$"
    plot(miss / spread, "n", reference=1, ylabel=label, yscale="log", names=names, ax=right)
    page.figure(
        "assessment",
        figure,
        "CV is unrelated to Err_T (left). A constant guess of Err would reach the dashed line (right).",
    )
    page.table(
        "assessment",
        {"Bias": bias, "RMSE": miss, "SD of Err_T": spread, "Correlation": related},
        "5-fold CV against Err_T (MCSE).",
        rows=["model", "n"],
        names=names,
    )
