"""How a command ends: its exit status, and a message in place of a traceback."""

import sys
from collections.abc import Callable

from simstudy.errors import InputError

FAILED, BAD_INPUT, UNFINISHED, INTERRUPTED, TERMINATED = 1, 2, 3, 130, 143


class Exit(Exception):
    """Ends the command with a message and a status other than 0."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, status)
        self.message, self.status = message, status


def exit_status(command: Callable[[], None]) -> int:
    try:
        command()
    except (InputError, OSError) as error:
        message, status = f"Error: {error}", FAILED if isinstance(error, OSError) else BAD_INPUT
    except Exit as end:
        message, status = end.message, end.status
    except KeyboardInterrupt:
        message, status = "Interrupted. Repeat the command to resume.", INTERRUPTED
    else:
        return 0
    print(message, file=sys.stderr)
    return status
