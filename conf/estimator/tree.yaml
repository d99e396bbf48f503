_target_: simstudy.estimators.Tree
