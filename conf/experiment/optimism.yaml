# @package _global_
description: The apparent error is too low by 2 sigma^2 trace(M) / n, and Cp adds that back
replicates: 5000
truths: [Err_T, Err_in]
keep: [controls]
test_size: 50  # only the nearest neighbours need a test sample, and no claim uses their Err_T
dgp: {_target_: simstudy.dgps.Linear, n: 100, p: 20, snr: 0.25}
estimators:
  ols: {_target_: simstudy.estimators.FirstColumns, size: [1, 5, 10, 15, 20]}
methods:
  apparent: {_target_: simstudy.methods.Apparent}
  cp: {_target_: simstudy.methods.Cp}
scenarios:
  linear:
    estimators:
      ridge: {_target_: simstudy.estimators.Ridge, alpha: [10, 50, 150, 500]}
  curve:
    dgp: {_target_: simstudy.dgps.Nonlinear, n: 100, function: sine}
    estimators:
      ols: null
      knn: {_target_: simstudy.estimators.KNN, k: [4, 7, 12, 30]}
      kernel: {_target_: simstudy.estimators.NadarayaWatson, h: [0.017, 0.03, 0.08]}
      spline: {_target_: simstudy.estimators.SmoothingSpline, alpha: [1.0e-5, 1.0e-4, 3.0e-3]}
  small:
    dgp: {n: 20, p: 1}
    estimators:
      ols: {size: [1]}

presets:
  paper: {replicates: 100000}
