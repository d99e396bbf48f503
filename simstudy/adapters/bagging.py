"""The out-of-bag predictions of any bagged ensemble."""

import warnings
from typing import Any

import numpy as np

from simstudy.adapters.plain import PlainFit
from simstudy.core.data import Array
from simstudy.core.fit import Fit
from simstudy.errors import NotApplicable
from simstudy.losses import Output


def out_of_bag(fit: Fit, output: Output) -> Array:
    """Models by rows: what `output` asks for, from the members that did not draw the row; NaN if all did."""
    if output in ("density", "survival"):
        raise NotApplicable(f"an ensemble gives no {output} out of bag")
    own = getattr(fit, "out_of_bag", None)
    if own is None and not (isinstance(fit, PlainFit) and hasattr(fit.model, "oob_score")):
        raise NotApplicable(
            "only a bagged ensemble has rows out of bag, and only if no other step has seen them: "
            "give Forest, or one of scikit-learn's forests or bagging estimators by itself"
        )
    return fit.data.response.convert(own() if own else _of_scikit_learn(fit), output)


def _of_scikit_learn(fit: Any) -> Array:
    """It keeps these only if asked before fitting, and fills in zeros for rows that are never out of bag."""
    if not fit.model.bootstrap:
        raise NotApplicable("this ensemble has no rows out of bag: set bootstrap=True")
    with warnings.catch_warnings(action="ignore"):
        model = fit.model if fit.model.oob_score else fit.refitted(oob_score=True)
    if hasattr(model, "oob_decision_function_"):
        values = fit.by_class(model.oob_decision_function_)
    else:
        values = np.array(model.oob_prediction_, dtype=float, ndmin=2)
    always = np.ones(len(fit.data), dtype=bool)
    for drawn in model.estimators_samples_:
        always &= np.bincount(drawn, minlength=len(always)) > 0
    values[:, always] = np.nan
    return np.asarray(values)
