"""The built-in kinds of response."""

from simstudy.responses.classes import BINARY, Classes
from simstudy.responses.numbers import COMPLEX, COUNTS, NUMERIC
from simstudy.responses.survival import Survival

__all__ = ["BINARY", "COMPLEX", "COUNTS", "NUMERIC", "Classes", "Survival"]
