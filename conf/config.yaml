# How a job is run. What it computes comes from the experiment, whose defaults are those of
# simstudy.Study, simstudy.Simulation or simstudy.assess. See docs/configuration.md.
# A conf/config.yaml of your own needs only the keys that it changes.
action: run
preset: null      # one of the experiment's presets; smoke always exists
output: null      # results/NAME, or a folder below it for a variation
report: true      # false skips claims and figures
n_jobs: null      # the cores allotted
time_limit: null  # save and stop after this long
timeout: null     # fail a replicate that runs this long
shards: 1
shard: null       # from 0
backend: joblib   # or dask
scheduler: null   # the address of a Dask scheduler

delete: null      # action=prune
cell: null        # action=replay
replicate: null
precision: null   # action=plan
measure: null
target: null
pilot: null
