"""The help text and the list of experiments."""

from pathlib import Path

import yaml

from simstudy import project

HELP = """\
usage: python -m simstudy [-m] KEY=VALUE ...

  python -m simstudy                                  list the experiments
  python -m simstudy experiment=kfold_bias            run, check the claims, write the report
  python -m simstudy experiment=kfold_bias replicates=500 dgp.snr=1 'grid.dgp.n=[60,120]'
  python -m simstudy -m experiment=kfold_bias dgp.snr=1,4      a sweep: one job for each value
  python -m simstudy action=init                      start a project in this folder
  python -m simstudy action=assess data.path=houses.csv data.target=price

action
  run       compute what is missing, then report (the default)
  report    redraw from results.nc, without simulating
  status    show what is done, failed and missing
  plan      precision=0.002 [measure=bias] [target=Err_T]: the replicates that this MCSE needs
  replay    cell=I replicate=R: rerun one replicate, with the full traceback
  prune     list the stored work that nothing uses; with delete=true, delete it

what is computed
  preset=smoke  replicates  seed  level  loss  truths  test_size  keep
  dgp.SETTING  estimators.KEY.SETTING  methods.KEY.SETTING  grid.dgp.SETTING
  methods.KEY=kfold adds an entry from conf/method/, and methods.KEY=null removes one

how and where
  output=FOLDER  report=false  n_jobs  time_limit  shards=N shard=I
  backend=dask scheduler=ADDRESS  hydra/launcher=submitit_slurm (with -m)

action=assess
  data.path  data.target  data.groups  data.time  data.sheet
  data.drop  data.categories  data.decimal  data.header

exit status
  0 done, whatever the verdicts; 1 failed; 2 a mistake in the input; 3 stopped before the end"""


def listing() -> str:
    experiments = project.files("conf/experiment", ".yaml")
    width = max(map(len, experiments), default=0)
    rows = [f"  {name:{width}}  {_description(path)}".rstrip() for name, path in experiments.items()]
    ending = "Run one with `python -m simstudy experiment=NAME`. See `--help` for more."
    return "\n".join(["Experiments", *rows, "", ending])


def _description(path: Path) -> str:
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError:
        return "(not valid YAML)"
    return " ".join(str(content.get("description", "")).split()) if isinstance(content, dict) else ""
