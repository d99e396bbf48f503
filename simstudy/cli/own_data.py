"""`action=assess`: error estimates for the models of one data file."""

import logging
from typing import Any

import numpy as np

import simstudy
from simstudy.adapters.estimators import as_estimator
from simstudy.cli import jobs, outputs
from simstudy.cli.command import RUN_OPTIONS, Command
from simstudy.datafile import Columns, read_columns
from simstudy.datafile.cells import FileError
from simstudy.engine.results import netcdf
from simstudy.errors import InputError, SettingError, suggest
from simstudy.settings import parameters
from simstudy.study.assessment import are_classes, losses_of


def assess_file(command: Command) -> None:
    for key, value, _ in command.arguments:
        for_studies = key in RUN_OPTIONS and key != "n_jobs"
        if for_studies or (key == "action" and value not in ("run", "assess")):
            raise SettingError(key, value, "does not apply to the assessment of one data set")
    config = jobs.complete(command)
    source = config.pop("data", None)
    settings = jobs.built(config)
    outputs.claim_folder(command)
    logger = logging.getLogger("simstudy")
    level = logger.level
    try:
        X, y, groups, time = _read(source)
    except FileError as error:
        raise InputError(f"{error}{_question(error.y, source, settings)}") from None
    try:
        declared = {key: source.get(key) for key in jobs.OF_THE_RESPONSE}
        logger.setLevel(logging.ERROR if command.options["report"] else level)  # it opens with the same facts
        results = simstudy.assess(X, y, groups=groups, time=time, **declared, **settings)
    except SettingError as error:
        raise error.under("data") if error.key in declared else error from None
    finally:
        logger.setLevel(level)
    results.attrs |= outputs.attributes(command)
    netcdf.save(results, command.folder / "results.nc")
    outputs.renew(command)
    outputs.present(command, results)


def _question(y: Any, source: dict[str, Any], settings: dict[str, Any]) -> str:
    """What the next run would ask about the response, so that one message has everything."""
    if y is not None and all(source.get(key) is None for key in jobs.OF_THE_RESPONSE):
        estimators = [as_estimator(each) for each in (settings["estimators"] or {}).values()]
        try:
            are_classes(np.asarray(y), estimators, losses_of(settings["loss"]))
        except SettingError as error:
            return f"\n  Also, {error.under('data')}"
    return ""


def _read(source: Any) -> Columns:
    if not isinstance(source, dict):
        raise SettingError("data", source, "action=assess needs data.path=FILE and data.target=COLUMN")
    known = [*parameters(read_columns), *jobs.OF_THE_RESPONSE]
    for key, value in source.items():
        if key not in known:
            raise SettingError(f"data.{key}", value, f"is not a key of `data`; {suggest(key, known)}")
    if source.get("path") is None:
        raise SettingError("data.path", None, "must name a CSV, TSV, Parquet or Excel file")
    given = {
        key: value for key, value in source.items() if value is not None and key not in jobs.OF_THE_RESPONSE
    }
    try:
        return read_columns(str(given.pop("path")), given.pop("target", None), **given)
    except SettingError as error:
        raise error.under("data") from None
