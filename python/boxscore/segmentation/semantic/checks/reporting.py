"""What the checks share."""

from boxscore._utils.errors import InputError, warn

MIN_PIXELS = 64
"""Fewer pixels than this can look one-hot, or shifted, by chance."""

KEEP_NUMBERING = "pass remap_pred={0: 0} (--remap-pred 0=0)"


def report(message: str, *, is_error: bool) -> None:
    """Raise InputError, or warn."""
    if is_error:
        raise InputError(message)
    warn(message)
