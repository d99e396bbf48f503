_target_: simstudy.methods.BiasCorrectedCV
