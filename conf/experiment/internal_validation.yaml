# @package _global_
description: Apparent, split-sample, cross-validated and optimism-corrected AUC and calibration slope with rare events
replicates: 600
loss: [auc, calibration_slope]
truths: [Err_T]
keep: [controls]
test_size: 4000
dgp: {_target_: simstudy.dgps.Logistic, n: 200, p: 10, beta: [0.7, 0.5, 0.5, 0.3, 0.3], prevalence: 0.1}
estimators:
  logistic: {_target_: simstudy.estimators.Logistic}
methods:
  apparent: {_target_: simstudy.methods.Apparent}
  holdout: {_target_: simstudy.methods.HoldOut, test_fraction: 0.5, stratify: true}
  cv5: {_target_: simstudy.methods.KFold, k: 5, stratify: true}
  pooled: {_target_: simstudy.methods.KFold, k: 10, aggregate: pooled}
  bootstrap: {_target_: simstudy.methods.Bootstrap, kind: optimism, resamples: 40}
grid:
  dgp: {n: [200, 400, 800]}
scenarios:
  risk_model: {}
  intercept_only:
    dgp: {p: 1, beta: [0], prevalence: 0.05}
    estimators:
      logistic: null
      constant: {_target_: simstudy.estimators.Majority}
    methods:
      apparent: null
      holdout: null
      bootstrap: null
      loo: {_target_: simstudy.methods.LOO, aggregate: pooled}

presets:
  smoke:
    test_size: 500
    methods: {bootstrap: {resamples: 5}}
    grid: {dgp: {n: [200, 400]}}
  paper:
    replicates: 5000
    test_size: 50000
    methods: {bootstrap: {resamples: 200}}
