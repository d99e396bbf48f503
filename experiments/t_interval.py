"""Coverage of two intervals for a mean, on gamma data of mean 0 and variance 1."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

if TYPE_CHECKING:
    import xarray as xr

    from simstudy.report import Page

Sample = NDArray[np.float64]


def skewed_sample(rng: np.random.Generator, n: int, skewness: float) -> Sample:
    if skewness == 0:
        return rng.standard_normal(n)
    shape = 4 / skewness**2
    return (rng.standard_gamma(shape, n) - shape) * (skewness / 2)


def t_interval(rng: np.random.Generator, x: Sample, level: float) -> dict[str, float]:
    mean, se = x.mean(), x.std(ddof=1) / len(x) ** 0.5
    margin = stdtrit(len(x) - 1, (1 + level) / 2) * se
    return {"estimate": mean, "se": se, "lower": mean - margin, "upper": mean + margin}


def percentile_interval(
    rng: np.random.Generator, x: Sample, level: float, resamples: int = 399
) -> dict[str, float]:
    means = np.sort(rng.choice(x, (resamples, len(x))).mean(axis=1))
    rank = max(1, int((resamples + 1) * (1 - level) / 2 + 1e-9))
    return {"estimate": x.mean(), "se": means.std(ddof=1), "lower": means[rank - 1], "upper": means[-rank]}


def report(results: "xr.Dataset", page: "Page") -> None:
    # Imported here, because every worker imports this file for the functions above.
    from simstudy.analysis import equal, greater, less, measure
    from simstudy.report import measure_plot

    level = results.attrs["level"]
    coverage, too_low, too_high = (
        measure(results, name, 0.0) for name in ("coverage", "too_low", "too_high")
    )
    page.title = "Intervals for the mean of skewed data"
    page.names({"t": "Student's t", "percentile": "Bootstrap percentile", "skewness": "Skewness"})
    page.table("coverage", coverage, f"Coverage of {level:.0%} intervals.", columns="procedure")
    figure = measure_plot(results, "coverage", "n", 0.0, xscale="log")
    page.figure(
        "coverage", figure, f"Coverage against sample size. The dashed line is the nominal {level:.0%}."
    )

    with page.section("Normal data"):
        normal = coverage.sel(skewness=0)
        page.claim(
            "For normal data, the t interval for the mean has its nominal coverage",
            equal(normal.sel(procedure="t"), level, tolerance=0.01),
            note="With the normal quantile for Student's, a 95% interval would cover 91.8% at n = 10.",
        )
        page.claim(
            "For 10 normal values, the bootstrap percentile interval covers the mean too rarely",
            less(normal.sel(procedure="percentile", n=10), level),
        )

    with page.section("Exponential data"):
        t = {"procedure": "t", "skewness": 2}
        page.claim(
            "For 10 exponential values, the t interval covers the mean too rarely",
            less(coverage.sel(**t, n=10), level),
        )
        page.claim(
            "For exponential data, the t interval lies below the mean more often than above it",
            greater(too_low.sel(**t), too_high.sel(**t)),
        )
