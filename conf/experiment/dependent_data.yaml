# @package _global_
defaults:
  - /dgp: linear
  - /estimator@estimators.ols: ols
  - /method@methods.cv10: kfold
  - _self_

description: Shuffled, blocked and rolling cross-validation under autocorrelation, hidden ordering and drift
replicates: 10000
truths: [Err_T]
keep: [controls]
dgp: {n: 200, p: 5}
methods:
  cv10: {k: 10}
  blocked: {_target_: simstudy.methods.BlockedKFold, k: 10}
  gapped: {_target_: simstudy.methods.BlockedKFold, k: 10, gap: 10}
  rolling: {_target_: simstudy.methods.RollingOrigin, initial: 0.9}
scenarios:
  autoregression:
    dgp: {_target_: simstudy.dgps.Autoregressive, n: 200, coefficients: [0.6, 0.3], lags: 5}
  far_future:
    dgp: {_target_: simstudy.dgps.Autocorrelated, n: 200, p: 5, input_memory: 0.8, noise_memory: 0.8}
  next_row:
    dgp: {_target_: simstudy.dgps.Autocorrelated, n: 200, p: 5, input_memory: 0.8, noise_memory: 0.8, horizon: 1}
  sorted_rows:
    dgp: {_target_: simstudy.dgps.HiddenOrder, n: 200, p: 5, snr: 1}
  drift:
    dgp: {_target_: simstudy.dgps.Drift, n: 200, p: 5, drift: 2}

presets:
  paper: {replicates: 200000}
