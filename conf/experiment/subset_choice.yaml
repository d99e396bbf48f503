# @package _global_
description: Leave-one-out is inconsistent for choosing a subset, and leaving most rows out is not
replicates: 15000
truths: []
dgp: {_target_: simstudy.experiments.subset_choice.Shao}
estimators: {subsets: subsets}
methods:
  loo: loo
  monte_carlo: {_target_: simstudy.methods.MonteCarloCV, repeats: 80, test_fraction: 0.625}
scenarios:
  one: {dgp: {active: 1}}
  two: {dgp: {active: 2}}
  three: {dgp: {active: 3}}
  four: {dgp: {active: 4}}
  # It trains on n^(3/4) rows.
  large: {dgp: {active: 3, n: 400}, methods: {monte_carlo: {test_fraction: 0.7775}}}

presets:
  paper: {replicates: 100000}
