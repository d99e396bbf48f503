_target_: simstudy.dgps.Poisson
n: 100
p: 10
beta: [0.25, 0.25, 0.25, 0.25]
