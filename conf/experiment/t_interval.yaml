# @package _global_
description: Coverage of the t and bootstrap intervals for a mean, as the data grow skewed
replicates: 20000
function: simstudy.experiments.t_interval.skewed_sample
analyses:
  t: simstudy.experiments.t_interval.t_interval
  percentile: simstudy.experiments.t_interval.percentile_interval
grid:
  n: [10, 30, 100]
  skewness: [0, 1, 2]
