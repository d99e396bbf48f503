# @package _global_
defaults:
  - /estimator@estimators.ols: ols
  - _self_

description: Folds of rows estimate the error on clusters already seen, and folds of clusters that on new ones
replicates: 1500
truths: [Err_T]
keep: [controls]
test_size: 200
dgp: {_target_: simstudy.dgps.Clustered, n: 200, p: 5, snr: 1, clusters: 25, input_icc: 0.9}
estimators:
  knn: {_target_: simstudy.estimators.KNN, k: 5}
methods:
  rows: {_target_: simstudy.methods.KFold, k: 25}
  clusters: {_target_: simstudy.methods.KFold, k: 25, unit: group}
grid:
  dgp: {icc: [0, 0.25, 0.5, 0.75]}

presets:
  paper: {replicates: 20000, test_size: 2000}
