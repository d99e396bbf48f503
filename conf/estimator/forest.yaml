_target_: simstudy.estimators.Forest
