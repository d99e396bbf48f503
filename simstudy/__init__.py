"""Monte Carlo studies of prediction-error estimation and model selection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simstudy.analysis import contrast as contrast
    from simstudy.analysis import incidents as incidents
    from simstudy.analysis import selection as selection
    from simstudy.analysis import summarize as summarize
    from simstudy.analysis import tidy as tidy
    from simstudy.core.data import Data as Data
    from simstudy.core.dgp import DGP as DGP
    from simstudy.core.estimator import Estimator as Estimator
    from simstudy.core.fit import Fit as Fit
    from simstudy.core.law import Law as Law
    from simstudy.core.method import Method as Method
    from simstudy.core.outcome import Outcome as Outcome
    from simstudy.core.problem import Problem as Problem
    from simstudy.core.response import Response as Response
    from simstudy.core.splits import SplitBatch as SplitBatch
    from simstudy.errors import InputError as InputError
    from simstudy.errors import NotApplicable as NotApplicable
    from simstudy.loading import load as load
    from simstudy.loading import load_cells as load_cells
    from simstudy.losses import Loss as Loss
    from simstudy.losses import Metric as Metric
    from simstudy.losses import QLoss as QLoss
    from simstudy.methods.statistic import bootstrap_statistic as bootstrap_statistic
    from simstudy.simulation import Simulation as Simulation
    from simstudy.simulation import simulate as simulate
    from simstudy.study import Study as Study
    from simstudy.study.assessment import assess as assess

# Names load on first use, so that `--help` and workers pay only for what they need.
_HOMES = {
    "Data": "core.data",
    "DGP": "core.dgp",
    "Estimator": "core.estimator",
    "Fit": "core.fit",
    "Method": "core.method",
    "Outcome": "core.outcome",
    "Problem": "core.problem",
    "Response": "core.response",
    "Law": "core.law",
    "Loss": "losses",
    "InputError": "errors",
    "NotApplicable": "errors",
    "Study": "study",
    "assess": "study.assessment",
    "load": "loading",
    "load_cells": "loading",
    "simulate": "simulation",
    "Simulation": "simulation",
    "summarize": "analysis",
    "contrast": "analysis",
    "selection": "analysis",
    "tidy": "analysis",
    "incidents": "analysis",
    "Metric": "losses",
    "QLoss": "losses",
    "SplitBatch": "core.splits",
    "bootstrap_statistic": "methods.statistic",
}
_MODULES = ("analysis", "dgps", "estimators", "losses", "methods", "report", "responses", "testing")
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"simstudy.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"simstudy.{name}")
    raise AttributeError(f"module 'simstudy' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
