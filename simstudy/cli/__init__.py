"""The command line. It is the only part that sees Hydra, and imports it only when there is work."""

from collections.abc import Sequence

from simstudy.cli import usage
from simstudy.cli.exits import exit_status


def main(argv: Sequence[str]) -> int:
    """Do what `python -m simstudy ARGV` does, and return the exit status."""
    return exit_status(lambda: _dispatch(list(argv)))


def _dispatch(argv: list[str]) -> None:
    if not argv:
        print(usage.listing())
    elif {"-h", "--help"} & set(argv):
        print(usage.HELP)
    elif argv == ["--version"]:
        from importlib.metadata import version

        print("simstudy", version("simstudy"))
    else:
        from simstudy.cli import actions, command, showing, sweep

        flags = usage.parse(argv)
        if flags.cfg or flags.info:
            showing.show(flags)
        elif (commands := command.resolve(flags))[0].in_sweep:
            sweep.launch(commands)
        else:
            actions.perform(commands[0])
