"""Sets up an environment inside this folder and runs a task in it. Needs only Python and pip.

python bootstrap.py run [KEY=VALUE ...]    the command line; by default experiment=kfold_bias
python bootstrap.py test [PYTEST ARGS]     the tests, on all cores
python bootstrap.py lint                   ruff, mypy and the import rules
python bootstrap.py lowest                 the main job and some tests, on the lowest versions allowed
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
#: The extras that users install, whose lowest versions are tested with those of the dependencies.
EXTRAS = ("dask", "sklearn", "slurm")
#: The tests that lean most on the libraries: files, configs, storage, workers and figures.
QUICK_TESTS = (
    "tests/cli/test_hydra.py",
    "tests/cli/test_own_data.py",
    "tests/engine/test_netcdf.py",
    "tests/engine/test_processes.py",
    "tests/engine/test_simulate.py",
    "tests/engine/test_sweep.py",
    "tests/report/test_writing.py",
    "tests/study/test_users_components.py",
    "tests/test_datafile.py",
    "tests/test_jit.py",
)


def lowest_versions() -> list[str]:
    """Each requirement in pyproject.toml, pinned to its lower bound."""
    import tomllib  # not at the top, so that an older Python gets the message in main

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    optional = [each for extra in EXTRAS for each in project["optional-dependencies"][extra]]
    pins = []
    for requirement in project["dependencies"] + optional:
        if ">=" not in requirement:
            sys.exit(f"{requirement} in pyproject.toml needs a lower bound")
        pins.append(requirement.replace(">=", "=="))
    return pins


def environment(name: str, extras: str, *requirements: str) -> Path:
    """The folder of programs of .venv-NAME, which is set up again whenever pyproject.toml has changed."""
    folder = ROOT / f".venv-{name}"
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    stamp = folder / "installed.txt"
    wanted = f"{sys.version}\n{ROOT}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        if Path(sys.prefix).resolve() == folder:
            sys.exit(f"{folder} must be set up again: deactivate it, and repeat the command")
        print(f"Setting up {folder}", flush=True)
        venv.create(folder, clear=True, symlinks=os.name != "nt")
        # The machine's own pip fills the environment, since some systems ship Python without ensurepip.
        pip = [sys.executable, "-m", "pip", "--python", str(folder), "--disable-pip-version-check"]
        install = ["install", "--quiet", "--editable", f".{extras}", *requirements]
        subprocess.run([*pip, *install], cwd=ROOT, check=True)
        stamp.write_bytes(wanted)
    return programs


def commands(task: str, arguments: list[str]) -> list[list[str | Path]]:
    if task == "run":
        choices = ("experiment=", "action=init", "action=assess", "--config-name", "-cn")
        chosen = any(word.startswith(choices) for word in arguments)
        default = [] if chosen else ["experiment=kfold_bias"]
        return [[environment("run", "") / "python", "-m", "simstudy", *default, *arguments]]
    if task == "lowest":
        python = environment("lowest", "", *lowest_versions(), "psutil", "pytest", "pytest-xdist") / "python"
        output = python.parent.parent / "results"
        shutil.rmtree(output, ignore_errors=True)
        return [
            [python, "-m", "simstudy", "experiment=kfold_bias", f"output={output}"],
            [python, "-m", "pytest", "-n", "auto", *(arguments or QUICK_TESTS)],
        ]
    programs = environment("test", "[test,lint]")
    if task == "test":
        return [[programs / "python", "-m", "pytest", "-n", "auto", *arguments]]
    checks = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
    return [[programs / program, *options] for program, *options in checks]


def main() -> int:
    task, *arguments = sys.argv[1:] or [""]
    if task not in ("run", "test", "lint", "lowest"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("simstudy needs Python 3.11 or later")
    try:
        for command in commands(task, arguments):
            subprocess.run(command, cwd=None if task == "run" else ROOT, check=True)
    except subprocess.CalledProcessError as error:
        return error.returncode
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
