"""Choosing a score threshold, and printing thresholds so that they can be typed back in."""

import math
from decimal import ROUND_FLOOR, Context
from numbers import Real
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError

MIN_DIGITS, MAX_DIGITS = 3, 9
"""The significant digits of a rounded threshold. Nine tell any two float32 scores apart."""


class Conditions(NamedTuple):
    """The thresholds of an analysis, in words for a title."""

    overlap: str
    """Such as "IoU 0.50"."""
    scores: str
    """Such as "all scores" or "scores from 0.412"."""

    def __str__(self) -> str:
        return f"{self.overlap}, {self.scores}"


def as_score_threshold(value: object) -> float:
    """Return the option `score_threshold` as a float, or raise an InputError."""
    if not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"score_threshold must be a number, got {value!r}")
    return float(value)


def best_f1_threshold(scores: Floats, is_true_positive: Array, num_truth: int) -> float:
    """Return the highest score at which F1 is greatest, or infinity if nothing is right.

    Args:
        scores: The scores of the true and false positives, falling, without NaN.
        is_true_positive: Which of those detections are right.
        num_truth: The number of objects to find.
    """
    if not is_true_positive.any():
        return math.inf
    # A threshold keeps all of a run of tied scores, so only the last of each run is a candidate.
    last_of_ties = np.flatnonzero(np.append(scores[:-1] != scores[1:], True))
    true_positives = np.cumsum(is_true_positive)[last_of_ties]
    kept = last_of_ties + 1
    f1 = 2 * true_positives / (kept + num_truth)
    return float(scores[last_of_ties[np.argmax(f1)]])


def round_threshold(threshold: float, scores: Floats) -> float:
    """Shorten a threshold that is one of `scores` to a number that keeps the same detections.

    Rounding to the nearest could drop the detection that defined the threshold. So this rounds
    down, with enough digits to stay above the next lower score. Any other threshold is the
    caller's own choice, and is returned as it is.

    >>> round_threshold(0.9906, np.array([0.9906, 0.5]))
    0.99
    >>> round_threshold(0.99068, np.array([0.99068, 0.9901]))
    0.9906
    """
    if not math.isfinite(threshold) or threshold not in scores:
        return threshold
    next_lower = float(scores[scores < threshold].max(initial=-math.inf))
    for digits in range(MIN_DIGITS, MAX_DIGITS + 1):
        rounded = float(Context(digits, ROUND_FLOOR).create_decimal(repr(threshold)))
        # A comparison with float32 scores, in numpy or torch, first converts the threshold.
        with np.errstate(over="ignore"):
            converted = float(np.float32(rounded))
        if min(rounded, converted) > next_lower:
            return rounded
    return threshold
