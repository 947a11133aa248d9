"""Convert between logits and probabilities."""

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.calibration import checks


def sigmoid(logits: Floats) -> Floats:
    """Return the probability of the positive class."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def to_logits(probabilities: Array) -> Floats:
    """Return finite logits that give these probabilities.

    A probability of 0 or 1 counts as the most extreme one that its dtype can round to that.
    """
    checks.check_probabilities(probabilities)
    limits = np.finfo(probabilities.dtype)
    logits = np.log(np.maximum(probabilities, limits.smallest_subnormal), dtype=np.float64)
    if probabilities.ndim == 1:
        complement = 1 - probabilities.astype(np.float64)
        logits -= np.log(np.maximum(complement, limits.epsneg / 2))
    return logits
