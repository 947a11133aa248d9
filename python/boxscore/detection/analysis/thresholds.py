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


class Targets(NamedTuple):
    """The least precision and recall that a threshold should give. Either may be None."""

    min_precision: float | None = None
    min_recall: float | None = None

    @classmethod
    def checked(cls, min_precision: float | None, min_recall: float | None) -> "Targets":
        """Return the options as floats, or raise an InputError."""
        values = min_precision, min_recall
        for name, value in zip(cls._fields, values, strict=True):
            if value is not None and not (isinstance(value, Real) and 0 <= value <= 1):
                raise InputError(f"{name} must be a number from 0 to 1, got {value!r}")
        return cls(*(None if value is None else float(value) for value in values))

    def are_met(self, precision: Floats, recall: Floats) -> Array:
        """Flag the ratios that reach both targets. An undefined one reaches none."""
        is_met = np.ones(np.shape(precision), bool)
        for ratio, target in zip((precision, recall), self, strict=True):
            if target is not None:
                is_met &= ratio >= target
        return is_met

    def __str__(self) -> str:
        if self.min_recall is None:
            if self.min_precision is None:
                return "best F1"
            return f"best recall at a precision of {self.min_precision:g}"
        if self.min_precision is None:
            return f"best precision at a recall of {self.min_recall:g}"
        return (
            f"best F1 at a precision of {self.min_precision:g} and a recall of {self.min_recall:g}"
        )


NO_TARGETS = Targets()


def as_score_threshold(value: object, name: str = "score_threshold") -> float:
    """Return a score threshold that a caller gave as a float, or raise an InputError."""
    if not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name} must be a number, got {value!r}")
    return float(value)


def as_background_threshold(value: float) -> float:
    """Return the option `background_threshold` as a float, or raise an InputError."""
    if not (isinstance(value, Real) and 0 < value <= 1):
        raise InputError(f"background_threshold must be above 0 and at most 1, got {value!r}")
    return float(value)


def ratios_and_counts(tp: Array, fp: Array, num_truth: Array | int) -> dict[str, Array]:
    """Compute precision, recall and F1, and return them with `tp`, `fp` and `fn`."""
    fn = num_truth - tp
    with np.errstate(invalid="ignore"):  # An undefined ratio is 0 / 0, which gives NaN.
        precision = tp / (tp + fp)
        recall = tp / (tp + fn)
        f1 = 2 * tp / (2 * tp + fp + fn)
    return {"precision": precision, "recall": recall, "F1": f1, "tp": tp, "fp": fp, "fn": fn}


def count_at_least(scores: Floats, thresholds: Floats) -> Array:
    """Count the scores that reach each threshold. A NaN reaches none."""
    return np.searchsorted(np.sort(-scores), -thresholds, side="right")


def ratios_at(
    thresholds: Floats, scores: Floats, is_true_positive: Array, num_truth: int
) -> dict[str, Array]:
    """Return `ratios_and_counts` of the true and false positives that reach each threshold."""
    tp = count_at_least(scores.compress(is_true_positive), thresholds)
    return ratios_and_counts(tp, count_at_least(scores, thresholds) - tp, num_truth)


def distinct_scores(scores: Floats) -> Floats:
    """Return the scores that can serve as thresholds, falling."""
    return np.unique(scores[~np.isnan(scores)])[::-1]


def best_threshold(
    scores: Floats, is_true_positive: Array, num_truth: int, targets: Targets = NO_TARGETS
) -> float:
    """Return the best score threshold that meets the targets, and the highest of equals.

    With one target, the best has the most of the other ratio, and otherwise the most F1. A recall
    that is out of reach gives way to the highest that is not. If nothing is right, or the precision
    is out of reach, the threshold is infinite.

    Args:
        scores: The scores of the true and false positives.
        is_true_positive: Which of those detections are right.
        num_truth: The number of objects to find.
        targets: The least precision and recall.
    """
    # No ratio rises at a false positive, so only the scores of true positives are tried.
    thresholds = distinct_scores(scores.compress(is_true_positive))
    ratios = ratios_at(thresholds, scores, is_true_positive, num_truth)
    is_allowed = ratios["precision"] >= (targets.min_precision or 0)
    if not is_allowed.any():
        return math.inf
    is_allowed &= ratios["recall"] >= min(targets.min_recall or 0, ratios["recall"][is_allowed][-1])

    if (targets.min_precision is None) == (targets.min_recall is None):
        merit = ratios["F1"]
    else:
        merit = ratios["recall"] if targets.min_recall is None else ratios["precision"]
    return float(thresholds[np.argmax(np.where(is_allowed, merit, -1))])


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
    next_lower = float(scores.compress(scores < threshold).max(initial=-math.inf))
    for digits in range(MIN_DIGITS, MAX_DIGITS + 1):
        rounded = float(Context(digits, ROUND_FLOOR).create_decimal(repr(threshold)))
        # A comparison with float32 scores, in numpy or torch, first converts the threshold.
        with np.errstate(over="ignore"):
            converted = float(np.float32(rounded))
        if min(rounded, converted) > next_lower:
            return rounded
    return threshold
