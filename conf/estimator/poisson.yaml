_target_: simstudy.estimators.Poisson
