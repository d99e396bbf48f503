"""Leave-one-out keeps inputs that do not matter, however large the sample. Leaving out a share of the rows
that grows with the sample drops them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

import simstudy as ss

if TYPE_CHECKING:
    from simstudy.report import Page

# The design of Shao (1993), JASA 88:486, who took it from Gunst and Mason (1980).
DESIGN = np.array([
    [0.36, 0.53, 1.06, 0.5326], [1.32, 2.52, 5.74, 3.6183], [0.06, 0.09, 0.27, 0.2594],
    [0.16, 0.41, 0.83, 1.0346], [0.01, 0.02, 0.07, 0.0381], [0.02, 0.07, 0.07, 0.344],
    [0.56, 0.62, 2.12, 1.4559], [0.98, 1.06, 2.89, 4.0182], [0.32, 0.2, 0.76, 0.46],
    [0.01, 0, 0.07, 0.154], [0.15, 0.25, 0.5, 0.6516], [0.24, 0.28, 0.59, 0.0611],
    [0.11, 0.35, 0.4, 0.1922], [0.08, 0.13, 0.28, 0.0931], [0.61, 0.85, 0.49, 0.0538],
    [0.03, 0.03, 0.23, 0.0199], [0.06, 0.11, 0.5, 0.0419], [0.02, 0.08, 0.25, 0.1093],
    [0.04, 0.24, 0.08, 0.0328], [0, 0.02, 0.04, 0.0797], [0.09, 0.18, 0.59, 0.1855],
    [0.02, 0.16, 0.24, 0.1572], [0.02, 0.11, 0.21, 0.0998], [0.05, 0.24, 0.43, 0.2804],
    [0.11, 0.39, 0.29, 0.2879], [0.18, 0.11, 0.43, 0.681], [0.04, 0.09, 0.23, 0.3242],
    [0.85, 1.33, 2.7, 2.6013], [0.17, 0.32, 0.66, 0.4469], [0.08, 0.12, 0.49, 0.2436],
    [0.38, 0.18, 0.49, 0.44], [0.11, 0.13, 0.18, 0.3351], [0.39, 0.38, 0.99, 1.3979],
    [0.43, 0.46, 1.47, 2.0138], [0.57, 1.16, 1.82, 1.9356], [0.13, 0.03, 0.08, 0.105],
    [0.04, 0.05, 0.14, 0.2207], [0.13, 0.18, 0.28, 0.018], [0.2, 0.95, 0.41, 0.1017],
    [0.07, 0.06, 0.18, 0.0962],
])  # fmt: skip
#: By the number of inputs that matter.
COEFFICIENTS = {1: [0, 0, 4, 0], 2: [0, 0, 4, 8], 3: [9, 0, 4, 8], 4: [9, 6, 4, 8]}
PUBLISHED = xr.DataArray(
    [[0.484, 0.641, 0.801, 0.985], [0.934, 0.947, 0.965, 0.948]],
    {"procedure": ["loo", "monte_carlo"], "scenario": ["one", "two", "three", "four"]},
)


@dataclass
class Shao:
    """y = 2 + X beta + N(0, 1), on as many copies of the design as make up n rows."""

    n: int = 40
    active: int = 1

    def sample(self, rng: np.random.Generator, n: int) -> ss.Data:
        X = np.resize(DESIGN, (n, 4))
        return ss.Data(X, 2 + X @ COEFFICIENTS[self.active] + rng.standard_normal(n))


def report(results: xr.Dataset, page: "Page") -> None:
    from scipy.stats import chi2

    from simstudy.analysis import concat, equal, greater, mean, selection, setting
    from simstudy.report import plot

    page.title = "Choosing a subset by cross-validation"
    page.names({"loo": "Leave-one-out", "monte_carlo": "Monte Carlo CV", "scenario": "Inputs that matter"})
    page.names({"one": "1", "two": "2", "three": "3", "four": "4", "large": "3 ($n$ = 400)"})
    page.text(
        "Each method picks one of the 16 subsets of four correlated inputs. Monte Carlo CV averages 80 "
        "random splits, which train on 15 of Shao's 40 rows, or on 89 of ten copies of them."
    )
    choice, active = selection(results).choice, setting(results, "dgp.active")
    true = xr.apply_ufunc(np.vectorize(label_of_true_subset), active)
    found = mean((choice == true).where(choice != ""))
    loo, most = found.sel(procedure="loo"), found.sel(procedure="monte_carlo")
    shao, spare = found.sel(scenario=PUBLISHED.scenario), ["one", "two", "three", "large"]

    page.claim(
        "At n = 40, leave-one-out and Monte Carlo CV each pick the true subset as often as Shao found",
        equal(shao, PUBLISHED, tolerance=0.035),
        source="Shao (1993)",
        note="His values have standard errors up to 0.016. Where an input does not matter, his two "
        "methods differ by 0.16 or more.",
    )
    page.claim(
        "Where some input does not matter, Monte Carlo CV finds the true subset more often than LOO does",
        greater(most.sel(scenario=spare), loo.sel(scenario=spare)),
        source="Shao (1993)",
    )
    page.claim(
        "Where every input matters, leave-one-out finds the true subset more often than Monte Carlo CV does",
        greater(loo.sel(scenario="four"), most.sel(scenario="four")),
        note="On 15 training rows, a weak input can cost more than it brings.",
    )
    page.claim(
        "At n = 400, leave-one-out drops a useless input no more often than AIC does in the limit: 84%",
        equal(loo.sel(scenario="large"), chi2.cdf(2, 1), tolerance=0.025),
        note="A consistent method would tend to 100%. At n = 40, leave-one-out has 78%.",
    )
    page.claim(
        "Monte Carlo CV finds the true subset more often at n = 400 than at 40, as its training share falls",
        greater(most.sel(scenario="large"), most.sel(scenario="three")),
    )
    figure = plot(found, "scenario", reference=1, ylabel="Chance of the true subset")
    for ax in figure.axes:
        for tick in ax.get_xticklabels():
            tick.set(rotation=0, ha="center")
    page.figure(
        "true_subset",
        figure,
        "Leave-one-out keeps useless inputs, and ten times the rows hardly help it. Unless marked, n = 40.",
    )
    compared = concat({"Here": shao, "Shao (1993)": PUBLISHED}, "source")
    page.table("published", compared, "The chance of the true subset at n = 40.", columns="source")


def label_of_true_subset(active: int) -> str:
    return f"subsets[columns={np.flatnonzero(COEFFICIENTS[active]).tolist()}]"
