# @package _global_
defaults:
  - /dgp: linear
  - /estimator@estimators.ols: ols
  - _self_

description: The error at new inputs outgrows Err_in as d/n rises, and random-X Cp follows it
replicates: 2500
truths: [Err_T, Err_in]
keep: [controls]
methods:
  cp: {_target_: simstudy.methods.Cp}
  random_x_cp: {_target_: simstudy.methods.RandomXCp}
  gcv: {_target_: simstudy.methods.GCV}
grid:
  dgp:
    n: [100, 300, 1000]
    p: [5, 20, 40, 60]

presets:
  paper: {replicates: 100000}
