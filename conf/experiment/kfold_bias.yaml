# @package _global_
defaults:
  - /dgp: linear
  - /estimator@estimators.ols: ols
  - /method@methods.kfold: kfold
  - /method@methods.loo: loo
  - _self_

description: K-fold cross-validation estimates Err(n - n/K), so its bias falls with K
replicates: 4000
truths: [Err_T, Err_in]  # split_error would cost a real fit for every fold
keep: [controls]
dgp: {p: 20}
grid:
  dgp: {n: [80, 100, 140, 200]}
  methods:
    kfold: {k: [2, 5, 10, 20]}

presets:
  paper: {replicates: 100000}
