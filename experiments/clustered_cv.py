"""Folds of rows leave a held-out row's cluster in the training set. They estimate the error on clusters
already seen; the error on a new cluster needs folds of whole clusters."""

import xarray as xr

from simstudy.analysis import (
    controlled,
    controls_note,
    decreasing,
    equal,
    exceeds,
    greater,
    less,
    mean,
    measure,
    pick,
)
from simstudy.analysis.cells import coordinate
from simstudy.report import Page, plot

# As a share of the gap between the two targets. The other kind of fold is about the whole gap away.
TOLERANCE = 0.2
NAMES = {
    "rows": "Folds of rows",
    "clusters": "Folds of clusters",
    "ols": "Least squares",
    "knn": "Five nearest neighbours",
    "icc": "Intraclass correlation",
}


def report(results: xr.Dataset, page: Page) -> None:
    page.title = "Cross-validation on clustered rows"
    page.names(NAMES)
    results = pick(results, model=["ols", "knn"], procedure=["rows", "clusters"])
    cv, new, seen = (
        controlled(mean(each), results, optional=True)
        for each in (results.estimate, results.Err_T, results.Err_T_seen)
    )
    by_row, by_cluster = cv.sel(procedure="rows"), cv.sel(procedure="clusters")
    correlated = [icc for icc in coordinate(results, "icc").values if icc > 0]

    page.text(
        "200 rows in 25 clusters, and 25 folds either way. The intraclass correlation is that of the noise. "
        "The inputs vary mostly between clusters, so a fit can recognise a cluster."
    )
    page.claim(
        "Folds of rows are optimistic for new clusters, the more so the stronger the cluster effect",
        less((by_row / new).sel(icc=correlated), 1) & decreasing(by_row / new, "icc"),
    )
    note = "The number is the bias, as a share of the gap between the errors on new and on seen clusters."
    page.claim(
        "Folds of clusters estimate the error on new clusters",
        equal(((by_cluster - new) / (new - seen)).sel(icc=correlated), tolerance=TOLERANCE),
        note=note,
    )
    page.claim(
        "Folds of rows estimate the error on clusters already seen",
        equal(((by_row - seen) / (new - seen)).sel(icc=correlated), tolerance=TOLERANCE),
        note=f"{note} They are a little high, as a held-out row's cluster is a row short.",
    )
    page.figure(
        "targets",
        plot(
            cv,
            "icc",
            facet="model",
            connect=False,
            curves={"Truth, new clusters": new, "Truth, seen clusters": seen},
            ylabel="Mean squared prediction error",
        ),
        f"The mean CV estimates, and the two true errors. {controls_note(cv)}",
    )
    page.table(
        "targets",
        {
            "Folds of rows": by_row,
            "Seen clusters": seen,
            "Folds of clusters": by_cluster,
            "New clusters": new,
        },
        "Each mean estimate beside its target (MCSE).",
        rows=["model", "icc"],
        names=NAMES,
    )

    with page.section("Choosing a learner, and intervals"):
        prefers_knn = mean(exceeds(*(pick(results.estimate, model=name) for name in ("ols", "knn"))))
        strongest = prefers_knn.sel(icc=results.icc.max().item())
        coverage, level = measure(results, "coverage", "Err_T"), results.attrs["level"]
        page.claim(
            "Under a strong cluster effect, only folds of rows prefer the learner that is worse on new "
            "clusters",
            greater(new.sel(model="knn"), new.sel(model="ols"))
            & greater(strongest.sel(procedure="rows"), 0.5)
            & less(strongest.sel(procedure="clusters"), 0.5),
        )
        page.figure(
            "choice",
            plot(prefers_knn, "icc", reference=0.5, ylabel="Chance of the wrong choice"),
            "How often CV prefers nearest neighbours, although least squares is better on new clusters.",
        )
        clustered = coverage.sel(icc=correlated)
        page.claim(
            "Intervals by cluster cover the error on new clusters more often than those by row, but still "
            "too seldom",
            greater(clustered.sel(procedure="clusters"), clustered.sel(procedure="rows"))
            & less(clustered.sel(procedure="clusters"), level),
            note="Like every plain CV interval, they ignore that the folds share their training rows.",
        )
        page.figure(
            "coverage",
            plot(coverage, "icc", facet="model", reference=level, ylabel="Coverage"),
            f"Coverage of the error on new clusters. The dashed line is the nominal {level:.0%}.",
        )
