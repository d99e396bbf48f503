# @package _global_
defaults:
  - /dgp: linear
  - /estimator@estimators.ols: ols
  - /method@methods.kfold: kfold
  - /method@methods.loo: loo
  - _self_

description: Leave-one-out varies least for least squares, and most for unstable rules
replicates: 2000
loss: [squared, zero_one]
truths: [Err_T]
test_size: 100
dgp: {n: 100, p: 20}
methods:
  kfold: {aggregate: per_split}  # a standard error from the folds' means, which splits the variance
grid:
  methods:
    kfold: {k: [2, 5, 10, 20]}
scenarios:
  least_squares: {}
  best_subset:
    dgp: {_target_: simstudy.dgps.Hypercube, n: 80, p: 20, rule: sum}
    estimators:
      ols: null
      subset: {_target_: simstudy.estimators.BestSubset, size: [1, 5, 10, 20]}
  majority_vote:
    dgp: {_target_: simstudy.dgps.Logistic, n: 100, p: 1, beta: [0]}
    estimators:
      ols: null
      vote: {_target_: simstudy.estimators.Majority}

presets:
  paper: {replicates: 50000}
