# @package _global_
description: Size and power of tests that compare two learners on one data set
replicates: 3000
truths: [Err_T]
# Each learner has one informative input of its own. Twins have equally strong ones, and so equal Err.
dgp: {_target_: simstudy.dgps.Linear, n: 100, p: 15, beta: [0.3, 0.3, 0.8, 1.2, 1.2]}
estimators:
  weak: {_target_: simstudy.estimators.OLS, columns: [0, 5, 6]}
  weak_twin: {_target_: simstudy.estimators.OLS, columns: [1, 7, 8]}
  fair: {_target_: simstudy.estimators.OLS, columns: [2, 9, 10]}
  strong: {_target_: simstudy.estimators.OLS, columns: [3, 11, 12]}
  strong_twin: {_target_: simstudy.estimators.OLS, columns: [4, 13, 14]}
comparisons:
  weak_tie: [weak, weak_twin]
  strong_tie: [strong, strong_twin]
  small_gap: [weak, fair]
  large_gap: [weak, strong]
methods:
  plain_t: {_target_: simstudy.methods.CorrectedT, repeats: 30, test_fraction: 0.2, corrected: false}
  corrected_t: {_target_: simstudy.methods.CorrectedT, repeats: 30, test_fraction: 0.2}
  five_by_two: {_target_: simstudy.methods.FiveByTwo}
  five_by_two_f: {_target_: simstudy.methods.FiveByTwo, test: f}
  nested: {_target_: simstudy.methods.NestedCV, k: 5, repeats: 25}

presets:
  smoke:
    methods: {nested: {repeats: 2}}
  paper:
    replicates: 20000
    methods: {nested: {repeats: 200}}
