"""What is measured of the fit to all rows."""

from simstudy.core.outcome import Outcome
from simstudy.outcomes.bias_variance import BiasVariance
from simstudy.outcomes.in_sample_error import InSampleError
from simstudy.outcomes.risk_error import RiskError
from simstudy.outcomes.structure import Structure
from simstudy.outcomes.true_error import TrueError

#: By their names in `truths`.
TRUTHS: dict[str, Outcome] = {
    "Err_T": TrueError(),
    "Err_in": InSampleError(),
    "bias_variance": BiasVariance(),
    "risk_error": RiskError(),
}

__all__ = ["TRUTHS", "BiasVariance", "InSampleError", "RiskError", "Structure", "TrueError"]
