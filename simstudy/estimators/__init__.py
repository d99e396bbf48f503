"""The built-in estimators."""

from simstudy.estimators.glm.lda import LDA
from simstudy.estimators.glm.logistic import Logistic
from simstudy.estimators.glm.logistic_lasso import LogisticLasso
from simstudy.estimators.glm.majority import Majority
from simstudy.estimators.linear.harmonics import Harmonics
from simstudy.estimators.linear.least_squares import OLS, Ridge
from simstudy.estimators.linear.listed_subsets import Subsets
from simstudy.estimators.linear.nested import AR, FirstColumns
from simstudy.estimators.linear.polynomial import Polynomial
from simstudy.estimators.screening import Screened
from simstudy.estimators.smoothers.knn import KNN
from simstudy.estimators.smoothers.nadaraya_watson import NadarayaWatson
from simstudy.estimators.smoothers.spline import SmoothingSpline
from simstudy.estimators.sparse.group_lasso import GroupLasso
from simstudy.estimators.sparse.lasso import Lasso
from simstudy.estimators.sparse.subsets import BestSubset, ForwardStepwise
from simstudy.estimators.wrappers.tuned import Tuned

__all__ = [
    "AR",
    "KNN",
    "LDA",
    "OLS",
    "BestSubset",
    "FirstColumns",
    "ForwardStepwise",
    "GroupLasso",
    "Harmonics",
    "Lasso",
    "Logistic",
    "LogisticLasso",
    "Majority",
    "NadarayaWatson",
    "Polynomial",
    "Ridge",
    "Screened",
    "SmoothingSpline",
    "Subsets",
    "Tuned",
]
