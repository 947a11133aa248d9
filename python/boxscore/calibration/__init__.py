"""Calibration: whether a classifier is right as often as its confidence says."""

from boxscore.calibration.metric import CalibrationError, ece
from boxscore.calibration.result import CalibrationResult, Reliability
from boxscore.calibration.temperature import apply_temperature, fit_temperature

__all__ = [
    "CalibrationError",
    "CalibrationResult",
    "Reliability",
    "apply_temperature",
    "ece",
    "fit_temperature",
]
