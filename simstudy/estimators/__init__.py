"""The built-in estimators."""

from simstudy.estimators.glm.cox import Cox
from simstudy.estimators.glm.lda import LDA
from simstudy.estimators.glm.logistic import Logistic
from simstudy.estimators.glm.logistic_lasso import LogisticLasso
from simstudy.estimators.glm.majority import Majority
from simstudy.estimators.glm.poisson import Poisson
from simstudy.estimators.linear.harmonics import Harmonics
from simstudy.estimators.linear.least_squares import OLS, Ridge
from simstudy.estimators.linear.listed_subsets import Subsets
from simstudy.estimators.linear.nested import AR, FirstColumns
from simstudy.estimators.linear.polynomial import Polynomial
from simstudy.estimators.screening import Screened
from simstudy.estimators.smoothers.knn import KNN
from simstudy.estimators.smoothers.nadaraya_watson import NadarayaWatson
from simstudy.estimators.smoothers.spline import SmoothingSpline
from simstudy.estimators.sparse.elastic_net import ElasticNet
from simstudy.estimators.sparse.group_lasso import GroupLasso
from simstudy.estimators.sparse.lasso import Lasso
from simstudy.estimators.sparse.subsets import BestSubset, ForwardStepwise
from simstudy.estimators.trees.forest import Forest
from simstudy.estimators.trees.tree import Tree
from simstudy.estimators.wrappers.tuned import Tuned

__all__ = [
    "AR",
    "KNN",
    "LDA",
    "OLS",
    "BestSubset",
    "Cox",
    "ElasticNet",
    "FirstColumns",
    "Forest",
    "ForwardStepwise",
    "GroupLasso",
    "Harmonics",
    "Lasso",
    "Logistic",
    "LogisticLasso",
    "Majority",
    "NadarayaWatson",
    "Poisson",
    "Polynomial",
    "Ridge",
    "Screened",
    "SmoothingSpline",
    "Subsets",
    "Tree",
    "Tuned",
]
