# @package _global_
description: The apparent, cross-validated and optimism-corrected C-index of a Cox model as censoring grows
replicates: 1000
loss: concordance
truths: [Err_T]
keep: [controls]
test_size: 2000
dgp: {_target_: simstudy.dgps.Survival, n: 150, p: 10, beta: [0.5, 0.5, 0.3, 0.3]}
estimators:
  cox: {_target_: simstudy.estimators.Cox}
methods:
  apparent: {_target_: simstudy.methods.Apparent}
  cv5: {_target_: simstudy.methods.KFold, k: 5, stratify: true}
  bootstrap: {_target_: simstudy.methods.Bootstrap, kind: optimism, resamples: 40}
grid:
  dgp: {censoring: [0.2, 0.5, 0.8]}

presets:
  paper:
    replicates: 5000
    test_size: 20000
    methods: {bootstrap: {resamples: 200}}
