_target_: simstudy.methods.OutOfBag
