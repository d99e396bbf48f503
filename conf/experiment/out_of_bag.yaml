# @package _global_
description: A forest's out-of-bag error against cross-validation and the truth, in small samples of balanced classes
replicates: 750
loss: zero_one
truths: [Err_T]
test_size: 500
dgp: {_target_: simstudy.dgps.GaussianClasses, n: 20, p: 100, balanced: true}
estimators:
  forest: {_target_: simstudy.estimators.Forest}
methods:
  oob: {_target_: simstudy.methods.OutOfBag}
  cv5: {_target_: simstudy.methods.KFold, k: 5}
  stratified: {_target_: simstudy.methods.KFold, k: 5, stratify: true}
grid:
  dgp: {n: [10, 20, 40]}
scenarios:
  noise: {dgp: {separation: 0}}
  signal: {dgp: {active: 10, separation: 3}}
  random_sizes: {dgp: {separation: 0, balanced: false}}

presets:
  paper:
    replicates: 5000
    estimators: {forest: {n_estimators: 1000}}
