_target_: simstudy.dgps.Survival
n: 200
p: 10
beta: [0.5, 0.5, 0.5, 0.5]
