"""The one-SE rule takes the simplest model whose CV error is within one standard error of the lowest."""

import xarray as xr

from simstudy.analysis import concat, greater, less, mean, pick, selection
from simstudy.choice import Rule
from simstudy.report import Page, cv_curve, panels, plot

RULES: dict[Rule, str] = {"min": "Minimum of CV", "one_se": "One-SE rule"}
TRUE_DEGREE = 3


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "The one-standard-error rule"
    page.names(RULES)
    page.text(
        "Polynomials are fitted to a noisy cubic, whose variance is about 0.5, and scored by 10-fold CV. "
        "Regret is the Err_T of the degree picked less that of the best degree for the same training set."
    )
    results = pick(results, estimator="polynomial", loss="squared", procedure="cv10")
    picks = {rule: selection(results, rule, true=f"polynomial[degree={TRUE_DEGREE}]") for rule in RULES}
    degree, correct, regret = (
        concat({rule: mean(each[name]) for rule, each in picks.items()}, "rule")
        for name in ("complexity", "correct", "regret")
    )
    regret = regret / results.sigma**2
    sigma = results.sigma.values[results.sizes["sigma"] // 2]
    differ = pick(picks["min"].choice != picks["one_se"].choice, sigma=sigma)
    differ = differ.any([dim for dim in differ.dims if dim != "replicate"])
    page.figure(
        "cv_curve",
        cv_curve(pick(results, sigma=sigma), int(differ.idxmax("replicate")), xlabel="Polynomial degree"),
        f"CV errors and their standard errors at σ² = {sigma**2:g}, in the first replicate where the rules "
        "differ, if any. The dashed line is one SE above the lowest.",
    )

    simpler, found, cost = (
        each.sel(rule="one_se") - each.sel(rule="min") for each in (degree, correct, regret)
    )
    page.claim("The one-SE rule picks a simpler model than the minimum of CV does, on average", less(simpler))
    page.claim(
        "With a strong signal (σ² = 0.25), the one-SE rule finds the true degree more often than the minimum "
        "of CV does, and predicts better",
        greater(found.sel(sigma=0.5)) & less(cost.sel(sigma=0.5)),
    )
    page.claim(
        "The one-SE rule's parsimony costs next to nothing in prediction",
        less(cost, 0.01),
        source="A common belief",
        note="Read as under 1% of σ² at every noise level. The number is the extra regret over σ².",
    )
    page.claim(
        "With a weak signal (σ² = 4), the one-SE rule underfits: it misses the true degree more often than "
        "the minimum of CV does, and predicts worse",
        less(degree.sel(rule="one_se", sigma=2), TRUE_DEGREE)
        & less(found.sel(sigma=2))
        & greater(cost.sel(sigma=2)),
    )
    figure, axes = panels(1, 3)
    plot(degree, "sigma", series="rule", reference=TRUE_DEGREE, ylabel="Mean degree picked", ax=axes[0])
    plot(correct, "sigma", series="rule", reference=1, ylabel="Chance of the true degree", ax=axes[1])
    plot(100 * regret, "sigma", series="rule", reference=0, ylabel=r"Regret, in % of $\sigma^2$", ax=axes[2])
    page.figure(
        "size_and_regret",
        figure,
        "The rule stops the minimum's overfitting, but drops real terms once noise hides them.",
    )
    page.table(
        "rules",
        {"Degree": degree, "True degree found": correct, "Regret / σ²": regret},
        "Means (MCSE) under each rule.",
        rows=["sigma", "rule"],
    )
