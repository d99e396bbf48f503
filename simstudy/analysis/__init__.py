"""Performance measures, paired contrasts, claims and model selection, from results alone."""

from simstudy.analysis.cells import Absent, along, pick, setting
from simstudy.analysis.choice import selection
from simstudy.analysis.claims import (
    Claim,
    Finding,
    between,
    decreasing,
    equal,
    greater,
    highest,
    increasing,
    less,
    lowest,
)
from simstudy.analysis.controls import controlled, controls_note
from simstudy.analysis.frames import incidents, tidy
from simstudy.analysis.long_frames import from_frame
from simstudy.analysis.measures import MEASURES
from simstudy.analysis.moments import (
    correlation,
    covariance,
    exceeds,
    mean,
    median,
    quantile,
    rmse,
    sd,
    variance,
)
from simstudy.analysis.montecarlo import MonteCarlo, concat
from simstudy.analysis.sample import expected_error
from simstudy.analysis.summary import contrast, measure, summarize

__all__ = [
    "MEASURES", "Absent", "Claim", "Finding", "MonteCarlo", "along", "between", "concat", "contrast",
    "controlled", "controls_note",
    "correlation", "covariance", "decreasing", "equal", "exceeds", "expected_error", "from_frame", "greater",
    "highest", "incidents", "increasing", "less", "lowest", "mean", "measure", "median", "pick", "quantile",
    "rmse", "sd", "selection", "setting", "summarize", "tidy", "variance",
]  # fmt: skip
