"""Resampled splits share their rows, so a plain t test on them finds differences that are not there. The
corrections trade power for size, and not all of them test the same null hypothesis."""

import xarray as xr

from simstudy.analysis import expected_error, greater, highest, increasing, less, measure, pick
from simstudy.report import Page, plot

METHODS = {
    "plain_t": "Plain t",
    "corrected_t": "Corrected t",
    "five_by_two": "5x2cv t",
    "five_by_two_f": "5x2cv F",
    "nested": "Nested CV",
}
TIES = {"weak_tie": "Equally weak learners", "strong_tie": "Equally strong learners"}
GAPS = {"small_gap": "Small gap", "large_gap": "Large gap"}
# Bradley's liberal criterion: a test keeps its level if its size is at most 1.5 times the nominal one.
LENIENCE = 1.5
KEEPS_LEVEL = f"Read as a size of at most {LENIENCE} times the nominal one."


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Testing whether one learner is better than another"
    page.names(METHODS | TIES | GAPS)
    results = pick(results, model=[*TIES, *GAPS], procedure=list(METHODS))
    nominal = 1 - results.attrs["level"]
    rejection, difference = measure(results, "rejection"), expected_error(results)
    size, power = rejection.sel(model=list(TIES)), rejection.sel(model=["weak_tie", *GAPS])
    misses = measure(results, "miscoverage", "Err_T")

    page.text(
        "Each learner is least squares on three inputs of its own, one of them informative, on 100 rows. "
        "Tied learners have exactly the same Err, while their Err_T differ by chance. Nested CV is about "
        "Err_T, so its size is the chance that its interval misses that difference. The other tests are "
        "about Err."
    )
    page.claim(
        "The plain resampled t test rejects a true null far too often",
        greater(size.sel(procedure="plain_t"), 3 * nominal),
        source="Dietterich",
        note="Read as a size of over three times the nominal one.",
    )
    page.claim(
        "The corrected t test keeps its level",
        less(size.sel(procedure="corrected_t"), LENIENCE * nominal),
        source="Nadeau and Bengio",
        note=KEEPS_LEVEL,
    )
    page.claim(
        "The 5x2cv tests keep their level",
        less(size.sel(procedure=["five_by_two", "five_by_two_f"]), LENIENCE * nominal),
        source="Dietterich; Alpaydin",
        note=f"{KEEPS_LEVEL} They assume that the two folds of a split err independently. For weak learners, "
        "much of a difference comes from the fits, and each fold is the other's training set.",
    )
    page.claim(
        "The 5x2cv tests reject a true null more often between weak learners than between strong ones",
        highest(size.sel(procedure=["five_by_two", "five_by_two_f"]), model="weak_tie"),
    )
    page.claim(
        "Nested CV keeps its level for the difference in Err_T",
        less(misses.sel(procedure="nested"), LENIENCE * nominal),
        source="Bates, Hastie and Tibshirani, applied to paired differences",
        note=KEEPS_LEVEL,
    )
    page.claim(
        "The power of every test rises with the gap between the learners' Err", increasing(power, "model")
    )
    page.claim(
        "Between a weak and a strong learner, the corrected t test has more power than 5x2cv and nested CV",
        highest(power.sel(model="large_gap").drop_sel(procedure="plain_t"), procedure="corrected_t"),
    )
    page.figure(
        "size",
        plot(size, "procedure", series="model", reference=nominal, xlabel="", ylabel="Chance of rejection"),
        "How often each test finds a difference between learners of equal Err. The dashed line is the "
        f"nominal size, {nominal:.0%}. Nested CV tests the difference in Err_T, which is not 0.",
    )
    gap = difference.value.sel(model=power.value.model).reset_coords(drop=True)
    page.figure(
        "power",
        plot(
            power.assign_coords(gap=gap),
            "gap",
            reference=nominal,
            xlabel=r"True difference in $\mathrm{Err}$",
            ylabel="Chance of rejection",
        ),
        "Power against a weak learner. The plain t test owes its lead to its size.",
    )
    page.table(
        "tests",
        {"Difference in Err": difference, "Rejects": rejection, "Misses the difference in Err_T": misses},
        "Size and power (MCSE). The F test gives no interval.",
        rows=["model", "procedure"],
        names=METHODS | TIES | GAPS | {"model": "Comparison"},
    )
