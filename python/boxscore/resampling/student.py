"""Quantiles of Student's t distribution, which neither numpy nor the standard library has."""

import math
from functools import lru_cache

import numpy as np


@lru_cache(maxsize=4096)  # Thousands of classes share a few dozen degrees of freedom.
def t_quantile(level: float, degrees_of_freedom: int) -> float:
    """Return the t for which [-t, t] holds the share `level` of the distribution.

    >>> round(t_quantile(0.95, 4), 3), round(t_quantile(0.95, 1000), 3)
    (2.776, 1.962)
    """
    low, high = 0.0, math.pi / 2
    for _ in range(53):  # Bisection, to the precision of a double.
        angle = (low + high) / 2
        if _central_share(angle, degrees_of_freedom) < level:
            low = angle
        else:
            high = angle
    return math.sqrt(degrees_of_freedom) * math.tan(angle)


def _central_share(angle: float, degrees_of_freedom: int) -> float:
    """Return P(|T| <= t) for t = sqrt(degrees_of_freedom) * tan(angle).

    For whole degrees of freedom this is a finite series in the angle's cosine.
    """
    sin, cos = math.sin(angle), math.cos(angle)
    if degrees_of_freedom == 1:
        return angle / (math.pi / 2)
    is_odd = degrees_of_freedom % 2
    powers = np.arange(2 + is_odd, degrees_of_freedom - 1, 2)
    series = 1 + float(np.cumprod((powers - 1) / powers * cos**2).sum())
    return (angle + sin * cos * series) / (math.pi / 2) if is_odd else sin * series
