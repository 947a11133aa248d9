"""Fast, exact metrics for vision models."""

from boxscore._core import __version__
from boxscore.errors import InputError, InputWarning, MissingExtraError
from boxscore.runtime import build_info, set_num_threads

__all__ = [
    "InputError",
    "InputWarning",
    "MissingExtraError",
    "__version__",
    "build_info",
    "set_num_threads",
]
