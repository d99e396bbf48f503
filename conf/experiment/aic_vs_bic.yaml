# @package _global_
description: AIC estimates the expected log loss and predicts well; BIC and MDL find a true model
replicates: 4000
loss: log
truths: [Err_T]
keep: [controls]
dgp: {_target_: simstudy.dgps.Linear, n: 120, p: 7, beta: [0.5, 0.5]}
estimators:
  nested: {_target_: simstudy.estimators.FirstColumns}
methods:
  aic: {_target_: simstudy.methods.AIC}
  bic: {_target_: simstudy.methods.BIC}
  mdl: {_target_: simstudy.methods.MDL}
grid:
  dgp: {n: [40, 120, 360]}
scenarios:
  one_true: {}
  none_true:
    dgp:  # coefficient j is j^-1.5, and no candidate has the last input
      p: 12
      beta: [1, 0.354, 0.192, 0.125, 0.089, 0.068, 0.054, 0.044, 0.037, 0.032, 0.027, 0.024]
    estimators:
      nested: {size: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}
  logistic:
    dgp: {_target_: simstudy.dgps.Logistic, n: 120, p: 2, beta: [0.5]}
    estimators:
      nested: null
      logistic: {_target_: simstudy.estimators.Logistic}
    methods:
      mdl: null
      loo: {_target_: simstudy.methods.LOO}

presets:
  paper: {replicates: 20000, grid: {dgp: {n: [40, 120, 360, 1080]}}}
