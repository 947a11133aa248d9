"""The package's exceptions and its warning, and checks on the values of options."""

import importlib
import inspect
import operator
import warnings
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

from boxscore._core import InputError

__all__ = ["InputError", "InputWarning", "MissingExtraError"]

# The core defines this class, so that it can raise it.
InputError.__doc__ = """The input cannot be scored. The message names the file, record and cause.

>>> issubclass(InputError, ValueError)
True
"""


class InputWarning(UserWarning):
    """The input was scored, but it may not mean what its author intended.

    To make such input an error, pass this class to `warnings.simplefilter`.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", InputWarning)
    """


class MissingExtraError(ImportError):
    """A feature needs a package from one of boxscore's extras. The message says how to install it.

    >>> issubclass(MissingExtraError, ImportError)
    True
    """


def warn(message: str) -> None:
    """Issue an InputWarning that points at the first caller outside boxscore."""
    level = 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "boxscore":
        frame = frame.f_back
        level += 1
    warnings.warn(message, InputWarning, stacklevel=level)


WarnOnTopic: TypeAlias = Callable[[str, str], None]
"""Takes a topic and a message. A caller that scores many batches may warn once on each topic."""


def warn_every_time(topic: str, message: str) -> None:
    """Issue an InputWarning, even if there has been one on this topic."""
    warn(message)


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
    """Raise an error unless an option is one of the strings in `choices`."""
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


def option(name: str) -> str:
    """Spell an option for a message, both as Python and as the command line has it."""
    return f"the option {name} (--{name.replace('_', '-')})"
