"""How boxscore complains: one error, one warning, and checks on options."""

import importlib
import operator
import sys
import warnings
from collections.abc import Collection
from typing import Any

from boxscore._core import InputError

__all__ = ["InputError", "InputWarning", "MissingExtraError"]


class InputWarning(UserWarning):
    """Input that was scored, in a way that its author may not expect."""


class MissingExtraError(ImportError):
    """A feature needs a package from one of boxscore's extras."""


def warn(message: str) -> None:
    """Issue an InputWarning that points at the first caller outside boxscore."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "boxscore":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InputWarning, stacklevel=level)


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name}, which is not installed. "
            f'In the boxscore source folder, run: pip install ".[{extra}]"'
        ) from error


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def as_count(value: Any, name: str, *, least: int = 1) -> int:
    """Return an option that must be a whole number of at least `least`."""
    try:
        count = operator.index(value)
    except TypeError:
        count = None
    if count is None or count < least or isinstance(value, bool):
        raise InputError(f"{name} must be an integer of at least {least}, got {value!r}")
    return count
