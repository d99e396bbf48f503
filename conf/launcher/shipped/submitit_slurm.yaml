# @package hydra.launcher
# What hydra/launcher=submitit_slurm asks for, for each job of a sweep. Your conf/launcher/ is merged over it.
cpus_per_task: 1
timeout_min: 60
# A job that runs out of time is requeued, and resumes from its store.
max_num_timeout: 20
stderr_to_stdout: true
