# @package _global_
description: Optimism is a covariance for every q-class loss, and gives degrees of freedom to fits that are not linear
replicates: 3500
loss: [squared, zero_one, log]
truths: [Err_T, Err_in]
keep: [controls]
dgp: {_target_: simstudy.dgps.Logistic, n: 60, p: 10, beta: [1, 1, 1]}
estimators:
  logistic: {_target_: simstudy.estimators.Logistic, C: 1}
methods:
  # Unbiased with any number of resamples, as they come from the true law.
  theorem: {_target_: simstudy.methods.CovariancePenalty, model: "true", resamples: 10}
scenarios:
  classes:
    methods:
      apparent: {_target_: simstudy.methods.Apparent}
      bootstrap: {_target_: simstudy.methods.CovariancePenalty, resamples: 50}
      cv10: {_target_: simstudy.methods.KFold, k: 10}
      loo: {_target_: simstudy.methods.LOO}
  sparse:
    dgp: {_target_: simstudy.dgps.Linear, n: 50, p: 12, active: 3, snr: 1}
    estimators:
      logistic: null
      ridge: {_target_: simstudy.estimators.Ridge, alpha: [10, 40, 150]}
      lasso: {_target_: simstudy.estimators.Lasso, alpha: [0.03, 0.1, 0.2, 0.5]}
      group_lasso: {_target_: simstudy.estimators.GroupLasso, alpha: [0.05, 0.12, 0.3], groups: 3}
      subset: {_target_: simstudy.estimators.BestSubset, size: [1, 2, 3, 4, 6, 8, 10]}
    methods:
      cp: {_target_: simstudy.methods.Cp}
      additivity: {_target_: simstudy.experiments.covariance_penalty.Additivity}
  orthogonal:
    dgp: {_target_: simstudy.experiments.covariance_penalty.OrthogonalNoise, n: 20, p: 10}
    estimators:
      logistic: null
      subset: {_target_: simstudy.estimators.BestSubset, size: [1]}
    methods:
      theorem: {resamples: 32}

presets:
  paper: {replicates: 20000}
