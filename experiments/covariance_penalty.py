"""Efron's theorem: under any q-class loss, optimism is the covariance between a response and its own fit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simstudy import checks
from simstudy.core.data import Data
from simstudy.core.problem import Problem, Values
from simstudy.dgps import Linear
from simstudy.errors import NotApplicable
from simstudy.losses import Log, Squared, ZeroOne

if TYPE_CHECKING:
    import xarray as xr

    from simstudy.report import Page

NAMES = {
    "squared": "Squared loss",
    "zero_one": "0-1 loss",
    "log": "Log loss",
    "theorem": "Covariance, true law",
    "bootstrap": "Covariance, bootstrap",
    "cv10": "10-fold CV",
    "loo": "Leave-one-out",
    "ridge": "Ridge",
    "lasso": "Lasso",
    "group_lasso": "Group lasso",
    "subset": "Best subset",
}
# A count of degrees of freedom that is off by one fails.
HALF_A_COEFFICIENT = 0.5


@dataclass
class OrthogonalNoise(Linear):
    """`Linear` without signal, on cosines: fixed inputs orthogonal to each other and to the intercept."""

    snr: float = 0.0

    # A subclass with its own `sample` keeps only the truths that it names.
    conditional = Linear.conditional

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("p", self.p, 1, self.n - 1)

    def sample(self, rng: np.random.Generator, n: int) -> Data:
        X = np.sqrt(2) * np.cos(np.pi / n * np.outer(np.arange(n) + 0.5, np.arange(1, self.p + 1)))
        return Data(X, self._law(X).draw(rng), classes=0)


@dataclass
class Additivity:
    """The mean square of fit(y + z) - fit(y) - fit(z) for standard normal z, which is 0 for fits M y."""

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        if not isinstance(problem.loss, Squared):
            raise NotApplicable("additivity is measured once, under squared loss")
        z = rng.standard_normal(problem.n)
        fits = problem.refitted(np.array([problem.data.y + z, z]))
        return {"estimate": np.mean((fits[:, 0] - fits[:, 1] - problem.fitted()) ** 2, axis=1)}


# Workers import this file for the two classes above, so each section imports its own tools.
def report(results: "xr.Dataset", page: "Page") -> None:
    page.title = "Covariance penalties"
    page.names(NAMES)
    with page.section("The q class"):
        q_class(page)
    with page.section("The optimism theorem"):
        theorem(results, page)
    with page.section("Degrees of freedom of fits that are not linear"):
        degrees_of_freedom(results, page)
    with page.section("The price of a search"):
        best_of_many(results, page)


def q_class(page: "Page") -> None:
    from simstudy.report import panels
    from simstudy.report.layout import legend
    from simstudy.report.style import COLOURS, GREY

    figure, axes = panels(1, 3)
    means, fit, y = np.linspace(0, 1, 201), np.array(0.35), 1
    for ax, loss in zip(axes, (Squared(), ZeroOne(), Log()), strict=True):
        tangent = loss.q(fit) + loss.dq(fit) * (means - fit)
        ax.plot(means, loss.q(means), color="black", label=r"$q(\mu)$")
        ax.plot(means, tangent, "--", color=GREY, label=r"Tangent at the fit $\hat\mu$")
        ax.plot([y, y], [loss.q(means)[-1], tangent[-1]], color=COLOURS[1], lw=2.5, label=r"Loss at $y = 1$")
        ax.plot(fit, loss.q(fit), "o", color="black")
        ax.set_xticks([0, float(fit), y], ["0", r"$\hat\mu$", "$y = 1$"])
        ax.set(title=NAMES[loss.name], xlabel=r"Mean $\mu$")
    axes[0].set_ylabel(r"$q(\mu)$")
    legend(figure)
    page.figure(
        "q_class",
        figure,
        "A q-class loss is the gap at y between a concave q and its tangent at the fit. From left to "
        "right, q is μ(1 - μ), min(μ, 1 - μ) and the entropy. The theorem's λ is minus half the tangent's "
        "slope.",
    )


def theorem(results: "xr.Dataset", page: "Page") -> None:
    from simstudy.analysis import controlled, controls_note, equal, lowest, mean, pick, rmse
    from simstudy.report import panels, plot

    page.text(
        "A penalised logistic regression is scored by three losses. The covariances are simulated once "
        "from the true law, which tests the theorem, and once from the fitted model, which is the "
        "parametric bootstrap."
    )
    fits = pick(results, scenario="classes", model="logistic", loss=["squared", "zero_one", "log"])
    apparent = pick(fits, procedure="apparent").estimate
    fits = pick(fits, procedure=["theorem", "bootstrap", "cv10", "loo"])
    optimism, penalty = (
        controlled(mean(each - apparent), fits, optional=True) for each in (fits.Err_in, fits.estimate)
    )
    share = penalty / optimism
    page.claim(
        "The expected optimism is (2/n) Σ cov(λ, y) under squared, 0-1 and log loss",
        equal(share.sel(procedure="theorem"), 1, tolerance=0.04),
        source="Aslett, after Efron",
        note="The number is their ratio. For what leave-one-out adds to the apparent error it is 1.10.",
    )
    page.claim(
        "For a penalised logistic regression, the parametric bootstrap recovers the optimism to within 10%",
        equal(share.sel(procedure="bootstrap"), 1, tolerance=0.1),
        note="It simulates from a model that contains the truth. From a wrong one it can be biased.",
    )
    usable = pick(fits, procedure=["bootstrap", "cv10", "loo"])
    in_sample, new_inputs = rmse(usable.estimate, usable.Err_in), rmse(usable.estimate, usable.Err_T)
    page.claim(
        "For a penalised logistic regression, a covariance penalty from the parametric bootstrap has a lower "
        "RMSE than cross-validation, against Err_in and against Err_T",
        lowest(in_sample, procedure="bootstrap") & lowest(new_inputs, procedure="bootstrap"),
        source="Efron, for Err_in",
    )
    figure, (left, right) = panels(1, 2)
    plot(share, "loss", reference=1, xlabel="", ylabel="Mean correction / true optimism", ax=left)
    relative = new_inputs / new_inputs.sel(procedure="loo")
    plot(
        relative,
        "loss",
        reference=1,
        xlabel="",
        ylabel=r"RMSE for $\mathrm{Err}_T$, relative to LOO",
        ax=right,
    )
    page.figure(
        "penalty_against_cv",
        figure,
        "What each method adds to the apparent error, and its accuracy. Cross-validation adds more than the "
        f"optimism, as it aims at the error at new inputs. Left: {controls_note(penalty)}",
    )
    page.table(
        "optimism",
        {
            "Correction": penalty,
            "Over optimism": share,
            "RMSE, Err_in": in_sample,
            "RMSE, Err_T": new_inputs,
        },
        "Each method's mean correction, that over the true optimism, and its accuracy (MCSE).",
        rows=["loss", "procedure"],
    )


def degrees_of_freedom(results: "xr.Dataset", page: "Page") -> None:
    from simstudy.analysis import equal, greater, mean, pick
    from simstudy.report import plot

    page.text(
        "The true df is Σ cov(ŷ, y)/σ², with the intercept. Equalities must hold within half a degree of "
        "freedom. These regressions use squared loss only, so their other entries are listed as not "
        "applicable."
    )
    fits = pick(
        results, scenario="sparse", loss="squared", estimator=["ridge", "lasso", "group_lasso", "subset"]
    )
    gap = mean(pick(fits, procedure="additivity").estimate)
    true, counted = (mean(pick(fits, procedure=name).df) for name in ("theorem", "cp"))
    excess = true - counted
    for key, subject in (("ridge", "Ridge"), ("lasso", "The lasso"), ("group_lasso", "The group lasso")):
        page.claim(
            f"{subject} is a linear smoother",
            equal(gap.sel(estimator=key), tolerance=1e-10),
            source="Aslett",
            note="The number is the mean square of fit(y + z) - fit(y) - fit(z). The tolerance allows for "
            "rounding.",
        )
    page.claim(
        "The lasso's df is the expected number of non-zero coefficients",
        equal(excess.sel(estimator="lasso"), tolerance=HALF_A_COEFFICIENT),
        note="The number is the true df less that count, both with the intercept.",
    )
    page.claim(
        "The group lasso's df is the expected divergence of its fit",
        equal(excess.sel(estimator="group_lasso"), tolerance=HALF_A_COEFFICIENT),
        note="The number is the true df less the divergence.",
    )
    page.claim(
        "A linear model with d coefficients has optimism 2d σ²/n, also as the best subset of its size",
        equal(excess.sel(estimator="subset"), tolerance=HALF_A_COEFFICIENT),
        source="A common use of the formula",
        note="The number is the true df less d. Wong gives the formula for d predictors, and says nothing "
        "of a search.",
    )
    page.claim(
        "The best subset of a size has more df than coefficients", greater(excess.sel(estimator="subset"))
    )
    first_cell = {str(dim): 0 for dim in true.dims if dim != "model"}
    charged = counted.isel(**first_cell).value.reset_coords(drop=True)
    page.figure(
        "degrees_of_freedom",
        plot(
            true.isel(**first_cell).assign_coords(counted=charged),
            "counted",
            series="estimator",
            connect=False,
            curves={"Equality": lambda df: df},
            xscale="linear",
            xlabel="Mean df charged by $C_p$",
            ylabel=r"True df, $\Sigma_i\,\mathrm{cov}(\hat y_i, y_i)/\sigma^2$",
        ),
        "Cp charges trace(M) for ridge, the non-zero coefficients for the lasso and subsets, and the "
        "divergence for the group lasso. The search costs least at the true size, where there is little "
        "doubt which inputs to take.",
    )
    page.table(
        "degrees_of_freedom", {"True df": true, "Charged by Cp": counted}, "Degrees of freedom (MCSE)."
    )


def best_of_many(results: "xr.Dataset", page: "Page") -> None:
    from scipy.integrate import quad
    from scipy.special import chdtr

    from simstudy.analysis import equal, mean, pick, setting

    p = setting(results, "scenarios.orthogonal.dgp.p")
    best = pick(results, scenario="orthogonal", loss="squared", model="subset[size=1]", procedure="theorem")
    exact = quad(lambda x: 1 - chdtr(1, x) ** p, 0, np.inf)[0]
    page.claim(
        f"The best one of {p} useless orthogonal inputs costs {exact:.2f} df, the expected maximum of {p} "
        "χ² variables",
        equal(mean(best.df) - 1, exact, tolerance=0.05),
        note="The intercept is left out. An independent simulation with 10 inputs gave 3.81. One input more "
        "or fewer would move it by about 0.15.",
    )
