# @package _global_
description: The bootstrap estimates of prediction error against cross-validation, and the bootstrap variance of a statistic
replicates: 3000
loss: zero_one
truths: [Err_T]
keep: [controls]
vars: {resamples: 50}
dgp: {_target_: simstudy.dgps.GaussianClasses, n: 14, p: 5, balanced: true}
estimators:
  rule: {_target_: simstudy.estimators.LDA}
methods:
  apparent: {_target_: simstudy.methods.Apparent}
  naive: {_target_: simstudy.methods.Bootstrap, kind: naive, resamples: "${vars.resamples}"}
  optimism: {_target_: simstudy.methods.Bootstrap, kind: optimism, resamples: "${vars.resamples}"}
  b632: {_target_: simstudy.methods.Bootstrap, kind: ".632", resamples: "${vars.resamples}"}
  b632plus: {_target_: simstudy.methods.Bootstrap, kind: ".632+", resamples: "${vars.resamples}"}
  err1: {_target_: simstudy.methods.Bootstrap, kind: loo, resamples: "${vars.resamples}"}
  cv5: {_target_: simstudy.methods.KFold, k: 5}
  loo: {_target_: simstudy.methods.LOO}
scenarios:
  lda: {}
  no_signal:
    dgp: {n: 100, p: 2, separation: 0, balanced: false}
    estimators:
      rule: {_target_: simstudy.estimators.KNN, k: 1}
  statistic:
    dgp: {n: 20, p: 1, separation: 0}
    estimators:
      rule: {_target_: simstudy.estimators.Majority}
    methods:
      apparent: null
      naive: null
      optimism: null
      b632: null
      b632plus: null
      err1: null
      cv5: null
      loo: null
      mean: {_target_: simstudy.experiments.bootstrap.OfFirstInput, statistic: mean}
      median: {_target_: simstudy.experiments.bootstrap.OfFirstInput, statistic: median}

presets:
  paper:
    replicates: 20000
    vars: {resamples: 200}
