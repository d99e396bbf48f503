"""The error on two classes of a linear rule whose score is normal, by quadrature over that score."""

from typing import TypeGuard

import numpy as np

from simstudy.core.data import Array
from simstudy.core.fit import Fit, LinearFit, LogitFit
from simstudy.dgps.shared.laws import Categorical
from simstudy.dgps.shared.quadrature import normal_rule, standardised
from simstudy.dgps.shared.rules import cut_point, is_linear, is_logit, is_squared
from simstudy.losses import Absolute, Log, Loss, Metric, Squared
from simstudy.responses import BINARY

#: Panel edges that resolve the logistic function. At the outer two, the log loss reaches its cap.
LOGIT_CUTS = np.array([np.log(np.finfo(float).eps), -18, -8, -3, 0, 3, 8, 18, -np.log(np.finfo(float).eps)])


def has_rule(fit: Fit, loss: Loss) -> TypeGuard[LinearFit]:
    """Whether the fit has a linear score, and we know where the loss jumps or bends along it."""
    if isinstance(loss, Metric):
        return False
    if loss.needs == "label" or is_squared(loss) or isinstance(loss, Absolute):
        return is_linear(fit) or is_logit(fit)
    return isinstance(loss, Squared | Log) and is_logit(fit)


def score_nodes(fit: LinearFit, loss: Loss, mean: Array, sd: Array, *cuts: Array) -> tuple[Array, Array]:
    """Standard normal nodes and weights for each score, given as columns `mean` and `sd`."""
    if loss.needs == "label":
        bends = np.array([cut_point(fit)])
    else:
        bends = LOGIT_CUTS if isinstance(fit, LogitFit) else np.array([0.0, 1.0])
    return normal_rule(np.hstack([standardised(bends, mean, sd), *cuts]))


def loss_at(fit: LinearFit, loss: Loss, scores: Array, probability: Array) -> Array:
    """The expected loss of each score, where class 1 has this probability."""
    from scipy.special import expit

    means = (expit(scores) if isinstance(fit, LogitFit) else scores).reshape(1, -1)
    law = Categorical.binary(np.broadcast_to(probability, scores.shape).ravel())
    losses = law.expected(loss, BINARY.convert(means, "label" if loss.needs == "label" else "mean"))
    return losses.reshape(scores.shape)
