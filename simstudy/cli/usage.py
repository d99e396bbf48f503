"""The flags, the help text and the list of experiments."""

import argparse
from pathlib import Path
from typing import NoReturn

import yaml

from simstudy import project
from simstudy.cli import yaml_files
from simstudy.errors import InputError

HELP = """\
usage: python -m simstudy [FLAGS] KEY=VALUE ...

  python -m simstudy                                  list the experiments
  python -m simstudy experiment=kfold_bias            run, check the claims, write the report
  python -m simstudy experiment=kfold_bias replicates=500 dgp.snr=1 'grid.dgp.n=[60,120]'
  python -m simstudy -m experiment=kfold_bias dgp.snr=1,4      a sweep: one job for each value
  python -m simstudy action=init                      start a project in this folder
  python -m simstudy action=assess data.path=houses.csv data.target=price

action
  run       compute what is missing, then report (the default)
  report    redraw from results.nc, without simulating
  export    write the replicates and their summaries as CSV files
  status    show what is done, failed and missing
  plan      precision=0.002 [measure=bias] [target=Err_T] [controls=true]: the replicates for this MCSE
  replay    cell=I replicate=R: rerun one replicate, with the full traceback
  prune     list the stored work that nothing uses; with delete=true, delete it

what is computed
  preset=smoke  replicates  seed  level  loss  truths  test_size  keep  design  derive  where
  dgp.SETTING  estimators.KEY.SETTING  methods.KEY.SETTING  grid.dgp.SETTING
  methods.KEY=kfold adds an entry from conf/method/, and methods.KEY=null removes one

how and where
  output=FOLDER  report=false  n_jobs  time_limit  timeout  shards=N shard=I
  backend=dask scheduler=ADDRESS  hydra/launcher=submitit_slurm (with -m)

action=assess
  data.path  data.target  data.response  data.positive  data.groups  data.time  data.missing
  data.event  data.horizon  data.drop  data.inputs  data.categories  data.sheet  data.decimal
  data.header  data.encoding

flags, as in Hydra
  -m, --multirun    -cd, --config-dir FOLDER    -cn, --config-name NAME    -i, --info [PART]
  -c, --cfg job|hydra|all [--resolve] [-p, --package KEY]      print the config and run nothing

exit status
  0 done, whatever the verdicts; 1 failed; 2 a mistake in the input; 3 stopped before the end"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. A command is made of flags and KEY=VALUE; see --help")


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--config-dir", "-cd")
    parser.add_argument("--config-name", "-cn", default="config")
    parser.add_argument("--package", "-p", default="_global_")
    parser.add_argument("--resolve", action="store_true")
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--multirun", "-m", action="store_true")
    task.add_argument("--cfg", "-c", choices=["job", "hydra", "all"])
    parts = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    task.add_argument("--info", "-i", nargs="?", const="all", choices=parts)
    flags = parser.parse_intermixed_args(argv)
    if not flags.cfg and (flags.resolve or flags.package != "_global_"):
        parser.error("--resolve and --package need --cfg")
    return flags


def listing() -> str:
    experiments = project.files("conf/experiment", ".yaml")
    width = max(map(len, experiments), default=0)
    rows = [f"  {name:{width}}  {_description(path)}".rstrip() for name, path in experiments.items()]
    ending = "Run one with `python -m simstudy experiment=NAME`. See `--help` for more."
    return "\n".join(["Experiments", *rows, "", ending])


def _description(path: Path) -> str:
    try:
        with yaml_files.checked(path) as text:
            return " ".join(str((yaml.safe_load(text) or {}).get("description", "")).split())
    except InputError:
        return "(not valid YAML)"
