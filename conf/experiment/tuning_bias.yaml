# @package _global_
description: The minimum of cross-validation is optimistic for the tuned model, and three corrections differ in how far they go
replicates: 2000
loss: zero_one
truths: [Err_T]
test_size: 500
dgp: {_target_: simstudy.dgps.GaussianClasses, n: 40, p: 1000}
estimators:
  knn: {_target_: simstudy.estimators.KNN, k: [1, 3, 5, 7, 9, 11, 13, 15, 17, 19]}
methods:
  minimum: kfold
  folds: {_target_: simstudy.methods.BiasCorrectedCV, kind: folds}
  bootstrap: {_target_: simstudy.methods.BiasCorrectedCV, kind: bootstrap}
  nested: {_target_: simstudy.methods.BiasCorrectedCV, kind: nested}
# With a signal, the classes differ by half a standard deviation in a tenth of the inputs.
scenarios:
  tall_noise: {dgp: {n: 400, p: 100, separation: 0}}
  wide_noise: {dgp: {separation: 0}}
  tall_signal: {dgp: {n: 400, p: 100, active: 10, separation: 1.581}}
  wide_signal: {dgp: {active: 100, separation: 5}}

presets:
  paper: {replicates: 20000}
