"""A scikit-learn estimator as an `Estimator`, which sees the data as it would in scikit-learn."""

import copy
import inspect
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metadata_routing import get_routing_for_object

from simstudy.adapters.plain import Plain, PlainFit, unseeded
from simstudy.adapters.splitters import unit_of
from simstudy.core.data import Data
from simstudy.core.fit import Fit
from simstudy.core.response import Array, Response
from simstudy.core.table import Table
from simstudy.responses import Classes
from simstudy.settings import parameters

_TREES = "max_depth max_leaf_nodes", "min_samples_leaf min_samples_split ccp_alpha min_impurity_decrease"
#: By package, the settings with which flexibility rises, and those with which it falls.
_FLEXIBILITY = {
    "sklearn.linear_model": ("C n_nonzero_coefs", "alpha"),
    "sklearn.svm": ("C gamma degree", "epsilon"),
    "sklearn.kernel_ridge": ("gamma degree", "alpha"),
    "sklearn.neural_network": ("", "alpha"),
    "sklearn.naive_bayes": ("", "alpha var_smoothing"),
    "sklearn.discriminant_analysis": ("", "shrinkage reg_param"),
    "sklearn.neighbors": ("", "n_neighbors radius"),
    "sklearn.tree": _TREES,
    "sklearn.ensemble": (
        f"{_TREES[0]} max_features n_estimators max_iter learning_rate",
        f"{_TREES[1]} l2_regularization",
    ),
    "sklearn.feature_selection": ("k percentile alpha n_features_to_select max_features", ""),
    "sklearn.decomposition": ("n_components", ""),
    "sklearn.cross_decomposition": ("n_components", ""),
    "sklearn.preprocessing": ("degree n_knots n_bins", ""),
    "sksurv.linear_model": ("", "alpha"),
    "sksurv.tree": _TREES,
    "sksurv.ensemble": (f"{_TREES[0]} max_features n_estimators learning_rate", _TREES[1]),
    "xgboost": ("max_depth n_estimators learning_rate", "gamma min_child_weight reg_alpha reg_lambda"),
    "lightgbm": ("max_depth num_leaves n_estimators learning_rate", "min_child_samples reg_alpha reg_lambda"),
}
_COUNT_OR_SHARE = [
    "min_samples_leaf",
    "min_samples_split",
    "max_features",
    "n_components",
    "n_features_to_select",
]


class ScikitLearn(Plain):
    def __init__(self, prototype: Any) -> None:
        super().__init__(prototype)
        settings = prototype.get_params()
        #: The estimator and those nested in it, by the prefix of their settings.
        parts = {"": prototype} | {
            f"{name}__": x for name, x in settings.items() if hasattr(x, "fit") and not isinstance(x, type)
        }
        self.flexibility = {
            prefix + name: x for prefix, part in parts.items() for name, x in _flexibility(part).items()
        }
        if is_classifier(prototype):
            self.responses = frozenset({"classes"})
            # A stack has its methods only once it is fitted.
            self.offers = (
                frozenset({"probability"})
                if not hasattr(prototype, "predict")
                else self.offers & {"probability"}
            )
        elif not hasattr(prototype, "predict_proba") or prototype.__sklearn_tags__().estimator_type:
            anything = len(parts) > 1 or not type(prototype).__module__.startswith("sklearn.")
            self.responses = frozenset({"numeric", "complex"} if anything else {"numeric"})
            self.responses |= (
                {"classes"}
                if "probability" in self.offers or not prototype.__sklearn_tags__().estimator_type
                else set()
            )
        self.routes, self.unseeded = _routes(prototype), unseeded(settings)
        self.columns_used = frozenset(self.routes.values())
        # Settings that name classes mean the user's own labels.
        self._names_labels = any(
            x is not None and x != "balanced"
            for name, x in settings.items()
            if name.endswith(("class_weight", "constant"))
        )
        first = _first_steps(prototype)
        self._reads_text = any(hasattr(x, "vocabulary") for x in first)
        self._encodes = any(
            hasattr(x, "transformers") or hasattr(x, "categories") for x in parts.values()
        ) or any(
            isinstance(x, FunctionTransformer)
            or not isinstance(getattr(x, "categorical_features", None), str | None)
            for x in first
        )
        self._takes_categories = all(
            getattr(x, "categorical_features", None) is not None
            or getattr(x, "enable_categorical", False)
            or "categorical_feature" in parameters(x.fit)
            for x in first
        )
        # A plain copy is quicker than a clone, and as good unless `fit` would go on from an earlier fit.
        self._resumes = any(name.endswith("warm_start") and settings[name] for name in settings)
        #: A tree's checks of dense, finite numbers change nothing, but for the sign of a Poisson response.
        self._is_plain_tree = (
            type(prototype).__module__.startswith("sklearn.tree.") and settings["criterion"] != "poisson"
        )
        self._settings_passed = False

    def amount(self, setting: str, value: float) -> tuple[float, str]:
        """XGBoost and LightGBM write "no limit" as 0 or less, and some floats are shares, not counts."""
        name = setting.rpartition("__")[2]
        if name == "max_depth" and value <= 0:
            return np.inf, ""
        return value, "share" if name in _COUNT_OR_SHARE and isinstance(value, float) else ""

    def fitted(self, data: Data, seed: int) -> Fit:
        response, labels = data.response, self._labels(data.response)
        kind = _TreeFit if self._is_plain_tree and _is_single_precision(data) else PlainFit
        # scikit-learn need not check the same settings for every fit.
        with (
            sklearn.config_context(skip_parameter_validation=True) if self._settings_passed else nullcontext()
        ):
            try:
                fit = kind(self, data, seed, labels)
            except ValueError:
                # XGBoost wants the codes 0 to K - 1 in every training set.
                present = np.isin(np.arange(response.classes), data.y)
                codes = np.where(
                    present, present.cumsum() - 1, response.classes + np.arange(response.classes)
                )
                if labels is not None and not self._names_labels and codes.tolist() != labels.tolist():
                    with suppress(ValueError):
                        return kind(self, data, seed, codes)
                raise
        self._settings_passed = True
        return fit

    def _labels(self, response: Response) -> Array | None:
        """What it is shown for each class, or None if it is fitted to the codes as numbers."""
        if not isinstance(response, Classes):
            return None
        if self.classifier:
            return response.labels
        if response.classes > 2 and "probability" in self.offers:
            # What can also regress, as our KNN can, classifies only text.
            return np.array([f"class {code:04}" for code in range(response.classes)])
        return None

    def fresh_copy(self, seed: int) -> Any:
        model = clone(self.prototype) if self._resumes else copy.deepcopy(self.prototype)
        for index, name in enumerate(self.unseeded):
            if "__" in name:
                model.set_params(**{name: (seed + index) % 2**31})
            else:
                setattr(model, name, (seed + index) % 2**31)
        return model

    def inputs(self, data: Data) -> Any:
        """The table as given, unless it has categories that nothing in the estimator encodes."""
        if isinstance(data.inputs, Table):
            levels, table = data.inputs.levels, data.table
            if self._reads_text and data.inputs.is_frame and table.shape[1] == 1:
                return table.iloc[:, 0].copy()
            if (
                not levels
                or self._encodes
                or (self._takes_categories and all(table.dtypes.iloc[at] == "category" for at in levels))
            ):
                return table.copy()
        return data.X.copy()


class _TreeFit(PlainFit):
    """Without checks of the inputs, which cost a small tree as much as its fit."""

    def _call(self, purpose: int, method: str, data: Data, *arguments: Any, **keywords: Any) -> Any:
        if purpose and not _is_single_precision(data):
            return super()._call(purpose, method, data)
        X = data.X.astype(np.float32)
        return getattr(self.model, method)(X, *arguments, **keywords, check_input=False)


def _is_single_precision(data: Data) -> bool:
    """Whether the inputs are an array without missing values, or any too large for a tree."""
    return not isinstance(data.inputs, Table) and bool(np.vdot(data.X, data.X) < 1e76)


def _flexibility(estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "flexibility"):
        return dict(estimator.flexibility)
    for base in type(estimator).__mro__:
        for package, (rising, falling) in _FLEXIBILITY.items():
            if f"{base.__module__}.".startswith(f"{package}."):
                return dict.fromkeys(rising.split(), "rises") | dict.fromkeys(falling.split(), "falls")
    return {}


def _first_steps(estimator: Any) -> list[Any]:
    """The estimators within it that get its inputs as they are."""
    if isinstance(estimator, Pipeline):
        return _first_steps(next(step for _, step in estimator.steps if hasattr(step, "fit")))
    return [first for each in _inner(estimator) for first in _first_steps(each)] or [estimator]


def _inner(estimator: Any) -> list[Any]:
    """Those that a search, an ensemble or another wrapper fits."""
    found = [getattr(estimator, name, None) for name in ("estimator", "regressor")]
    found += [each for _, each in getattr(estimator, "estimators", ())]
    return [each for each in found if hasattr(each, "fit")]


def _routes(estimator: Any) -> dict[str, str]:
    """By keyword of `fit`, the column that it takes or hands on."""
    arguments = list(inspect.signature(estimator.fit).parameters.values())[2:]
    routes = {name: name for name in list(parameters(estimator.fit))[2:]}
    if not any(each.kind is each.VAR_KEYWORD for each in arguments):
        return routes
    if isinstance(estimator, Pipeline):
        steps = {name: _routes(step) for name, step in estimator.steps if hasattr(step, "fit")}
        routes = {f"{name}__{key}": column for name in steps for key, column in steps[name].items()}
    else:
        handed_on = [_routes(each) for each in _inner(estimator)]
        routes |= {
            key: x
            for each in handed_on
            for key, x in each.items()
            if all(key in other for other in handed_on)
        }
        routes |= {"groups": "groups"} if unit_of(getattr(estimator, "cv", None)) == "group" else {}
    if sklearn.get_config()["enable_metadata_routing"]:
        return {
            name: name for name in get_routing_for_object(estimator).consumes("fit", set(routes.values()))
        }
    return routes
