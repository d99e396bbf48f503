# @package _global_
defaults:
  - /dgp: linear
  - _self_

description: An error that was used to choose a model is optimistic for it, unless the choice is repeated in every split
replicates: 3500
truths: [Err_T]
keep: [controls]
test_size: 10  # only screening needs a test sample, and every row of it has an expected loss of 1/2
vars:
  candidates: {_target_: simstudy.estimators.FirstColumns}
  neighbour: {_target_: simstudy.estimators.KNN, k: 1}
dgp: {n: 120, p: 20, active: 5, snr: 0.5}
estimators: {}
methods: {}
scenarios:
  # The same 72 training and 24 validation rows as `three_way` has, without its 24 test rows.
  reused:
    dgp: {n: 96}
    estimators:
      candidate: ${vars.candidates}
    methods:
      validation: {_target_: simstudy.methods.HoldOut, test_fraction: 0.25}
      cv10: {_target_: simstudy.methods.KFold, k: 10}
  tested:
    estimators:
      three_way:
        _target_: simstudy.estimators.Tuned
        estimator: ${vars.candidates}
        by: {_target_: simstudy.methods.HoldOut, test_fraction: 0.25}
        refit: false
      hybrid:
        _target_: simstudy.estimators.Tuned
        estimator: ${vars.candidates}
        by: {_target_: simstudy.methods.Cp}
    methods:
      holdout: {_target_: simstudy.methods.HoldOut, test_fraction: 0.2}
  # Each of the five outer fits has the 96 rows of `reused`.
  tuned_inside:
    estimators:
      tuned:
        _target_: simstudy.estimators.Tuned
        estimator: ${vars.candidates}
        by: {_target_: simstudy.methods.KFold, k: 10}
    methods:
      cv5: {_target_: simstudy.methods.KFold, k: 5}
  screening:
    dgp: {_target_: simstudy.dgps.GaussianClasses, n: 50, p: 5000, separation: 0, balanced: true}
    estimators:
      signed: {_target_: simstudy.estimators.Screened, estimator: "${vars.neighbour}", keep: 100, signed: true}
      absolute: {_target_: simstudy.estimators.Screened, estimator: "${vars.neighbour}", keep: 100}
    methods:
      screen_first: {_target_: simstudy.experiments.selection_bias.ScreenFirst, k: 5}
      screen_inside: {_target_: simstudy.methods.KFold, k: 5, stratify: true}

presets:
  paper: {replicates: 20000}
