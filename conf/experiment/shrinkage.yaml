# @package _global_
description: Shrinkage improves a risk model's calibration slope on average, but a tuned penalty makes it vary more
replicates: 550
loss: [calibration_slope, log]
truths: [Err_T]
test_size: 4000
# The signal is strong enough that the tuned lasso seldom drops every input, which leaves no slope.
dgp: {_target_: simstudy.dgps.Logistic, n: 150, p: 10, beta: [1.0, 0.8, 0.6, 0.4, 0.3, 0.3], prevalence: 0.2}
estimators:
  ml: {_target_: simstudy.estimators.Logistic}
  firth: {_target_: simstudy.estimators.Logistic, firth: true}
  ridge:
    _target_: simstudy.estimators.Tuned
    estimator: {_target_: simstudy.estimators.LogisticLasso, alpha: auto, l1_ratio: 0, standardize: true}
    by: {_target_: simstudy.methods.KFold, k: 10, stratify: true}
    loss: log
  lasso:
    _target_: simstudy.estimators.Tuned
    estimator: {_target_: simstudy.estimators.LogisticLasso, alpha: auto, standardize: true}
    by: {_target_: simstudy.methods.KFold, k: 10, stratify: true}
    loss: log
methods:
  apparent: {_target_: simstudy.methods.Apparent}
# 3, 5 and 10 expected events per input.
grid:
  dgp: {n: [150, 250, 500]}

presets:
  paper: {replicates: 5000, test_size: 50000}
