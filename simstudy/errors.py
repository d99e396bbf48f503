"""The exceptions that carry a message meant for users."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in a config, argument or file. The command line prints it without a traceback."""


class MissingInputs(InputError):
    """Inputs have missing values, which an estimator cannot take."""


class SettingError(InputError):
    """A setting whose value breaks a rule.

    Args:
        key: The setting's dotted name, relative to whatever was being built.
        value: What was given.
        rule: What is wrong with it, such as "must be at least 2".

    Example:
        >>> print(SettingError("k", 1, "must be at least 2").under("methods.cv"))
        methods.cv.k=1: must be at least 2
    """

    def __init__(self, key: str, value: object, rule: str) -> None:
        super().__init__(key, value, rule)
        self.key, self.value, self.rule = key, value, rule

    def __str__(self) -> str:
        shown = repr(self.value)
        return f"{self.key}={shown if len(shown) <= 80 else shown[:77] + '...'}: {self.rule}"

    def under(self, parent: str) -> "SettingError":
        """The same error, with its key placed below `parent`."""
        return SettingError(f"{parent}.{self.key}", self.value, self.rule)


class NotApplicable(Exception):
    """Raised by a component when the requested number is not defined; the message is the reason.

    A study records the entry as "not applicable", which is no failure, and `incidents` gives the reason.
    """


def suggest(name: object, valid: Iterable[object]) -> str:
    """The end of a message about an unknown name: the nearest valid name, then all of them."""
    names = [str(each) for each in valid]
    nearest = get_close_matches(str(name), names, n=1)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Valid: {', '.join(names) or 'none'}"
