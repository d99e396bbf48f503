"""The built-in data-generating processes."""

from simstudy.dgps.autocorrelated import Autocorrelated
from simstudy.dgps.autoregressive import Autoregressive
from simstudy.dgps.clustered import Clustered
from simstudy.dgps.drift import Drift
from simstudy.dgps.gaussian_classes import GaussianClasses
from simstudy.dgps.harmonic import Harmonic
from simstudy.dgps.hidden_order import HiddenOrder
from simstudy.dgps.hypercube import Hypercube
from simstudy.dgps.linear import Linear
from simstudy.dgps.logistic import Logistic
from simstudy.dgps.nonlinear import Nonlinear
from simstudy.dgps.poisson import Poisson
from simstudy.dgps.population import Population
from simstudy.dgps.survival import Survival

__all__ = [
    "Autocorrelated", "Autoregressive", "Clustered", "Drift", "GaussianClasses", "Harmonic", "HiddenOrder",
    "Hypercube", "Linear", "Logistic", "Nonlinear", "Poisson", "Population", "Survival",
]  # fmt: skip
