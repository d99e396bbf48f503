_target_: simstudy.estimators.Cox
