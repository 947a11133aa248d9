"""What counts as valid scores and labels.

The core notices bad values as it goes. The `check_` functions then find the first and name it.
"""

import math
from numbers import Real
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, as_array, as_floats, as_integers, check_all
from boxscore._utils.errors import InputError, warn

SUM_TOLERANCE = 0.02
"""How far a row of probabilities may sum from 1. A softmax in bfloat16 is off by up to 0.008."""


def as_scores(value: ArrayLike, name: str) -> Array:
    """Return a vector of scores for the positive class, or a matrix with a column a class."""
    scores = as_floats(value, name)
    if scores.ndim == 1 or (scores.ndim == 2 and scores.shape[1] > 1):
        return scores
    if scores.shape[1:] == (1,):
        return scores[:, 0]
    raise InputError(f"{name} must have shape (N,) or (N, classes), got {scores.shape}")


def as_labels(value: ArrayLike, scores: Array) -> Array:
    """Return boolean outcomes for a vector of scores, and int64 classes for a matrix."""
    name = "correct" if scores.ndim == 1 else "labels"
    labels = as_array(value, name)
    if labels.ndim != 1 or len(labels) != len(scores):
        if labels.shape != (len(scores), 1):
            raise InputError(
                f"{name} must have shape ({len(scores)},) to go with scores of shape "
                f"{scores.shape}, got {labels.shape}"
            )
        labels = labels[:, 0]
    if scores.ndim == 2:
        return as_integers(labels, name).astype(np.int64, copy=False)
    if labels.dtype.kind == "b":
        return labels
    labels = as_integers(labels, name)
    if labels.view(f"u{labels.itemsize}").max(initial=0) > 1:
        check_all((labels == 0) | (labels == 1), labels, name, "only 0 and 1")
    return labels.astype(bool)


def as_temperature(value: Any) -> float:
    if isinstance(value, (float, Real)):
        if 1e-100 < (temperature := float(value)) < math.inf:
            return temperature
    elif math.prod(getattr(value, "shape", [0])) == 1:  # a learnt one is a tensor
        return as_temperature(value.item())
    raise InputError(f"temperature must be a positive number, got {value!r}")


def to_logits(probabilities: Array) -> Array:
    """Return logits that give these probabilities. A zero counts as the dtype's least value."""
    check_probabilities(probabilities)
    least = np.finfo(probabilities.dtype).smallest_subnormal
    logits = np.log(np.maximum(probabilities, least), dtype=np.float64)
    if probabilities.ndim == 1:  # near 1, values are spaced far wider than near 0
        gap = np.finfo(probabilities.dtype).epsneg / 2
        logits -= np.log(np.maximum(1 - probabilities.astype(np.float64), gap))
    return logits


def check_probabilities(scores: Array) -> None:
    name = "confidence" if scores.ndim == 1 else "probabilities"
    expectation = "values from 0 to 1 (logits must be declared as such)"
    check_all((scores >= 0) & (scores <= 1), scores, name, expectation)
    if scores.ndim == 2:
        sums = scores.sum(axis=1, dtype=np.float64)
        check_all(abs(sums - 1) <= SUM_TOLERANCE, sums, name, "rows that sum to 1")


def check_logits(logits: Array) -> None:
    if logits.ndim == 1:
        check_all(~np.isnan(logits), logits, "logits", "numbers")
    else:
        check_all(logits < np.inf, logits, "logits", "finite numbers or -inf")
        tops = logits.max(axis=1)
        check_all(tops > -np.inf, tops, "logits", "a finite number in each row")


def warn_if_probabilities(logits: Array) -> None:
    """A second softmax raises no error, and yields figures that look plausible."""
    head = logits[:32]
    if len(head) < 4 or head.min() < 0:
        return
    if head.ndim == 1:
        if len(head) == 32 and logits.min() >= 0 and 0.5 < logits.max() <= 1:
            warn("these logits look like probabilities: all lie from 0 to 1")
    elif (abs(head.sum(axis=1) - 1) <= SUM_TOLERANCE).all():
        warn("these logits look like probabilities: they are not negative and each row sums to 1")
