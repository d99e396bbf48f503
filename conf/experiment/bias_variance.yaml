# @package _global_
description: Training error falls with complexity, while test error trades bias against variance
replicates: 1500
loss: [squared, zero_one]
truths: [Err_T, bias_variance]
test_size: 300
dgp: {_target_: simstudy.dgps.Hypercube, n: 80, p: 20, rule: first}
estimators:
  knn: {_target_: simstudy.estimators.KNN, k: [1, 3, 5, 7, 11, 15, 21, 29, 39, 49]}
methods:
  apparent: {_target_: simstudy.methods.Apparent}
scenarios:
  neighbours: {}
  subsets:
    dgp: {rule: sum}
    estimators:
      knn: null
      subset: {_target_: simstudy.estimators.BestSubset}
  lasso:
    dgp: {_target_: simstudy.dgps.Linear, n: 50, p: 35, active: 5, snr: 2}
    estimators:
      knn: null
      lasso:
        _target_: simstudy.estimators.Lasso
        alpha: [1, 0.7, 0.5, 0.35, 0.25, 0.17, 0.12, 0.08, 0.05, 0.03, 0.02, 0.01]

presets:
  paper: {replicates: 10000, test_size: 2000}
