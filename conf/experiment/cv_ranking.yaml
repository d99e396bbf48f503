# @package _global_
defaults:
  - /dgp: linear
  - /method@methods.cv5: kfold
  - _self_

description: Cross-validation finds the better of two models while it says little about the error of either
replicates: 4000
truths: [Err_T]
dgp: {p: 35, active: 2, snr: 1}
estimators:
  lean: {_target_: simstudy.experiments.cv_ranking.Sieve, power: 0.2}
  wide: {_target_: simstudy.experiments.cv_ranking.Sieve, power: 0.45}
  two: {_target_: simstudy.estimators.OLS, columns: [0, 1]}
  three: {_target_: simstudy.estimators.OLS, columns: [0, 1, 2]}
methods:
  cv5: {k: 5}
grid:
  dgp: {n: [40, 160, 640, 2560]}

presets:
  paper: {replicates: 50000}
