# @package _global_
defaults:
  - /dgp: linear
  - /method@methods.cv10: kfold
  - _self_

description: Plain cross-validation intervals miss Err_T too often, and nested cross-validation repairs them
replicates: 1200
level: 0.9  # as in Bates, Hastie and Tibshirani, whose plain intervals are Wald's
loss: [squared, zero_one]
truths: [Err_T, split_error]
dgp: {n: 100, p: 20}
estimators:
  fit: {_target_: simstudy.estimators.OLS}
methods:
  cv10: {k: 10, interval: wald}
  nested: {_target_: simstudy.methods.NestedCV, k: 10, repeats: 200}
  holdout: {_target_: simstudy.methods.HoldOut, test_fraction: 0.2, interval: wald}
scenarios:
  least_squares:
    methods:
      cv2: {_target_: simstudy.methods.KFold, k: 2}
      cv5: {_target_: simstudy.methods.KFold, k: 5}
      loo: {_target_: simstudy.methods.LOO}
  logistic:
    dgp: {_target_: simstudy.dgps.Logistic, n: 100, p: 20, beta: [1]}
    estimators:
      fit: {_target_: simstudy.estimators.Logistic}
    methods:
      nested: {repeats: 50}
  lasso_90:
    dgp: {_target_: simstudy.dgps.Logistic, n: 90, p: 1000, beta: [1, 1, 1, 1]}
    estimators:
      fit: {_target_: simstudy.estimators.LogisticLasso, alpha: 0.1587, standardize: true}
    methods:
      nested: {repeats: 20}
  lasso_200:
    dgp: {_target_: simstudy.dgps.Logistic, n: 200, p: 1000, beta: [1, 1, 1, 1]}
    estimators:
      fit: {_target_: simstudy.estimators.LogisticLasso, alpha: 0.0758, standardize: true}
    methods:
      nested: {repeats: 10}
  # The fits are stable, as p/n is small. Halving the rows still adds most of a standard error to their error.
  large_sample:
    dgp: {n: 3000, p: 60}
    methods:
      cv2: {_target_: simstudy.methods.KFold, k: 2}
      cv10: null
      nested: null
      holdout: null

presets:
  smoke:
    methods: {nested: {repeats: 2}}
  paper:  # one to two CPU-hours
    replicates: 2000
    methods: {nested: {repeats: 200}}
