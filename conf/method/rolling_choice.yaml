_target_: simstudy.methods.RollingChoice
