_target_: simstudy.estimators.Subsets
