"""Fast, exact metrics for vision models."""

from boxscore._core import __version__
from boxscore.calibration import (
    CalibrationError,
    CalibrationResult,
    apply_temperature,
    ece,
    fit_temperature,
)
from boxscore.errors import InputError, InputWarning, MissingExtraError
from boxscore.runtime import build_info, set_num_threads

__all__ = [
    "CalibrationError",
    "CalibrationResult",
    "InputError",
    "InputWarning",
    "MissingExtraError",
    "__version__",
    "apply_temperature",
    "build_info",
    "ece",
    "fit_temperature",
    "set_num_threads",
]
