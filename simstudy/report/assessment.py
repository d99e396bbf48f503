"""The default report of `assess`: what was read, the pick with its error, and then every model."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from simstudy.analysis import cells, incidents, selection, tallies, tidy
from simstudy.report import layout, replicates
from simstudy.report.page import Page
from simstudy.report.style import styled
from simstudy.report.text import percent, with_mcse

_MOST_MODELS_DRAWN = 30
_NUMBERS = ("estimate", "se", "lower", "upper", "p_value")


def report(results: xr.Dataset, page: Page) -> None:
    if page.title == "assess":
        page.title = "The prediction error of some models"
    if "read" in results.attrs:
        page.facts(json.loads(results.attrs["read"]))
    level = percent(results.attrs["level"])
    counted = [name for name in tallies.EVENTS if name in results and (results[name] > 0).any()]
    names = {
        "estimate": "Estimate",
        "se": "SE",
        "lower": f"{level} from",
        "upper": "to",
        "p_value": "p-value",
    }
    names |= {name: name.replace("_", " ").capitalize() for name in counted}
    labels = [dim for dim in ("loss", "model", "procedure") if dim in results.dims]
    picks = _picks(results, [dim for dim in labels if dim != "model"])
    if len(picks):
        _headline(results, page, picks)
    _without_estimates(results, page)
    columns = [name for name in (*_NUMBERS, *counted) if name in results]
    frame = tidy(results, columns)[[*labels, *columns]].dropna(subset="estimate").dropna(axis=1, how="all")
    caption = "The error of each model" + ("" if "loss" in labels else _under(results.coords.get("loss")))
    optimistic = " The best of these is optimistic, because it was picked for being the best."
    page.table("estimates", frame, f"{caption}.{optimistic if _candidates(results) > 1 else ''}", names=names)
    if len(picks):
        headings = {"choice": "Best model", "simplest": "One-SE choice", "fair": "Allows for picking"}
        shown = picks.assign(fair=picks["fair"].map({True: "yes", False: "no"})).drop(columns="se")
        page.table("chosen", shown.dropna(axis=1, how="all"), "Each method's pick.", names=names | headings)
    page.main_tables = 1 if len(picks) and picks["fair"].any() else 2
    page.figure(
        "estimates",
        _intervals(results, counted),
        f"Estimates, with {level} intervals where a method gives one.",
    )
    if "complexity" in results.coords and results["complexity"].notnull().sum() > 1:
        caption = "Estimates along each path; dashed, one SE from the best."
        page.figure("paths", replicates.cv_curve(results), caption)


def _picks(results: xr.Dataset, labels: list[str]) -> pd.DataFrame:
    """A row for each method and loss that picks a model. Those that allow for the picking come first."""
    if not cells.can_choose(results, "min"):
        return pd.DataFrame()
    found = selection(results)
    own = results.get("pick_estimate", results["estimate"] * np.nan).notnull().any("model")
    simplest = selection(results, "one_se")["choice"] if cells.can_choose(results, "one_se") else ""
    found = found.assign(fair=own, simplest=simplest)
    columns = ["choice", "simplest", "fair", *_NUMBERS[:4]]
    frame = tidy(found, [name for name in columns if name in found]).reindex(columns=[*labels, *columns])
    frame["simplest"] = frame["simplest"].mask(frame["fair"] | (frame["simplest"] == ""))
    return frame[frame["choice"] != ""].sort_values("fair", ascending=False, kind="stable")


def _headline(results: xr.Dataset, page: Page, picks: pd.DataFrame) -> None:
    level, corrected = percent(results.attrs["level"]), picks[picks["fair"]]
    for pick in corrected.to_dict("records"):
        cell = results.sel({name: pick[name] for name in ("loss", "procedure") if name in pick})
        higher = cell.coords.get("better") == "higher"
        scale = (
            f" by {cells.label_text(cell['loss'])} (higher is better)"
            if higher
            else _under(cell.coords.get("loss"))
        )
        error = _with_interval(pick, scale, level)
        if (rivals := int(_competing(cell).sum())) > 1:
            error += f". This allows for its being the best of {rivals} models"
        if (
            "undefined_splits" in cell
            and (count := cell["undefined_splits"].sel(model=pick["choice"]).item()) > 0
        ):
            error += f". It leaves out {tallies.counted(count, 'undefined splits')}"
        page.facts(
            {
                "Picked model": f"{pick['choice']}, by the method {pick['procedure']}",
                "Its score" if higher else "Its error": error,
            }
        )
    simplest = [
        f"{pick['simplest']} by {pick['procedure']}{_under(pick.get('loss'))}"
        for pick in picks.dropna(subset="simplest").to_dict("records")
    ]
    if _candidates(results) > 1 and len(corrected) and simplest:
        page.facts(
            {"One-SE choice": f"{'; '.join(simplest)}: the simplest within a standard error of the best"}
        )
    if _candidates(results) > 1 and corrected.empty:
        reason = "no method here corrects for it; add one, such as BiasCorrectedCV (bias_corrected_cv)"
        page.skip("An error that allows for picking the best model", reason)


def _candidates(results: xr.Dataset) -> int:
    compared = results.coords.get("comparison", xr.zeros_like(results["model"], dtype=bool))
    return int((~compared.astype(bool)).sum())


def _competing(cell: xr.Dataset) -> xr.DataArray:
    """A model that a choosing method passed over has a message that says why."""
    return (cell["status"] == cells.OK) & (cell.get("message", 0) == 0)


def _without_estimates(results: xr.Dataset, page: Page) -> None:
    found = incidents(results)
    found = found[found["incident"].isin(["failed", "not applicable"]) & (found["message"] != "")]
    for (kind, message), rows in found.groupby(["incident", "message"], sort=False):
        models = ", ".join(dict.fromkeys(rows["model"]))
        page.skip(f"{models} under {', '.join(dict.fromkeys(rows['procedure']))}", f"{kind}: {message}")


def _with_interval(pick: dict[Any, Any], loss: str, level: str) -> str:
    if np.isnan(pick["lower"] + pick["upper"]):
        return f"{pick['estimate']:.4g}{loss}, with no interval"
    precision = min((pick["upper"] - pick["lower"]) / 4, abs(pick["estimate"]) or np.inf)
    estimate, lower, upper = (
        with_mcse(pick[x], precision).split(" (")[0] for x in ("estimate", "lower", "upper")
    )
    return f"{estimate}{loss}, {level} interval {lower} to {upper}"


def _under(loss: Any) -> str:
    return "" if loss is None else f" under the loss {cells.label_text(loss)}"


def _intervals(results: xr.Dataset, counted: list[str]) -> Figure:
    """A row for each model. A method that chooses has its own numbers in the row of its pick."""
    blank = results["estimate"] * np.nan
    data = xr.Dataset(
        {
            name: results.get(name, blank).fillna(results.get(f"pick_{name}", blank))
            for name in ("estimate", "lower", "upper")
        }
    ).assign({name: results[name] for name in counted})
    if results.sizes["model"] > _MOST_MODELS_DRAWN and cells.can_choose(results, "min"):
        best = selection(results, per_estimator=True)["chosen"]
        data = data.isel(
            model=results["model"].isin(best["model"][(best == 1).any(set(best.dims) - {"model"})])
        )
    with styled() as theme:
        height = 0.5 + data.sizes["model"] * (0.1 + 0.05 * min(data.sizes["procedure"], 4))
        facets = layout.Facets(data, ["model", "procedure"], theme, height=height, sharey=True)
        rows = np.arange(data.sizes["model"])
        for ax, part in facets:
            lines = [
                line
                for line in layout.series(part, "procedure", theme)
                if line[0]["estimate"].notnull().any()
            ]
            for index, (method, label, look) in enumerate(lines):
                at = rows + (index - (len(lines) - 1) / 2) * 0.6 / len(lines)
                ax.hlines(at, method["lower"], method["upper"], look["color"], linewidth=0.8)
                ax.plot(method["estimate"], at, linestyle="none", ms=3.5, label=label, **look)
            ax.set_yticks(rows, [theme.label(each) for each in part["model"].values.tolist()])
            ax.set_ylim(len(rows) - 0.4, -0.6)
        return facets.finish("Estimated error", "")
