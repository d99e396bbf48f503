_target_: simstudy.estimators.ElasticNet
