_target_: simstudy.methods.MonteCarloCV
