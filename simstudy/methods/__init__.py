"""The built-in methods of estimating prediction error."""

from simstudy.methods.bias_corrected import BiasCorrectedCV
from simstudy.methods.bootstrap import Bootstrap
from simstudy.methods.covariance import CovariancePenalty
from simstudy.methods.criteria import AIC, BIC, MDL, AICc
from simstudy.methods.holdout import HoldOut
from simstudy.methods.in_sample import GCV, SURE, Apparent, Cp, RandomXCp
from simstudy.methods.kfold import LOO, KFold
from simstudy.methods.nested import NestedCV
from simstudy.methods.out_of_bag import OutOfBag
from simstudy.methods.splits import Splits
from simstudy.methods.subsampling import ConservativeZ, CorrectedT, FiveByTwo, MonteCarloCV
from simstudy.methods.temporal import BlockedKFold, RollingChoice, RollingOrigin

__all__ = [
    "AIC",
    "BIC",
    "GCV",
    "LOO",
    "MDL",
    "SURE",
    "AICc",
    "Apparent",
    "BiasCorrectedCV",
    "BlockedKFold",
    "Bootstrap",
    "ConservativeZ",
    "CorrectedT",
    "CovariancePenalty",
    "Cp",
    "FiveByTwo",
    "HoldOut",
    "KFold",
    "MonteCarloCV",
    "NestedCV",
    "OutOfBag",
    "RandomXCp",
    "RollingChoice",
    "RollingOrigin",
    "Splits",
]
