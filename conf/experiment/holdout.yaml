# @package _global_
defaults:
  - /dgp: linear
  - /estimator@estimators.ols: ols
  - _self_

description: A hold-out set measures the model of the training split, not the one refitted to all rows
replicates: 40000
level: 0.9  # as in Bates, Hastie and Tibshirani
truths: [Err_T]
dgp: {n: 100, p: 20}
methods:
  holdout: {_target_: simstudy.methods.HoldOut}
grid:
  methods:
    holdout: {test_fraction: [0.1, 0.2, 0.3, 0.4, 0.5]}

presets:
  paper: {replicates: 500000}
