"""The options of calibration."""

from dataclasses import dataclass

from boxscore._utils.errors import InputError, as_count, check_choice
from boxscore.calibration import checks

MAX_BINS = 10_000


@dataclass(frozen=True)
class CalibrationSettings:
    """The options that `ece` describes."""

    bins: int
    strategy: str
    closed: str
    logits: bool
    temperature: float

    @classmethod
    def checked(
        cls, bins: int, strategy: str, closed: str, logits: bool, temperature: float
    ) -> "CalibrationSettings":
        """Return the options as plain values, and raise an error that names an invalid one."""
        bins = as_count(bins, "bins")
        if bins > MAX_BINS:
            raise InputError(f"bins must be at most {MAX_BINS}, got {bins}")
        check_choice(strategy, "strategy", ("uniform", "quantile"))
        check_choice(closed, "closed", ("right", "left"))
        return cls(bins, strategy, closed, bool(logits), checks.as_temperature(temperature))
