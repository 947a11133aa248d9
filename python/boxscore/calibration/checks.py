"""The checks on calibration's input.

Malformed scores and labels are errors. The core notices a bad score during its pass and returns
NaN; `check_probabilities` and `check_logits` then find the first one and name it. No check depends
on how good the model is, except that for labels which are numbered off by one.
"""

import math
from numbers import Real

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, as_array, as_floats, as_integers, check_all
from boxscore._utils.errors import InputError, warn

SUM_TOLERANCE = 0.02
"""How far a row of probabilities may sum from 1. A softmax in bfloat16 is off by up to 0.008."""

ZERO_TOLERANCE = 0.05
"""The share by which the meaning of a probability of 0 may move a fitted temperature."""

MIN_SAMPLES = 30
"""The fewest samples whose statistics count as evidence of a mix-up."""

FALSE_ALARM_RATE = 1e-5
"""A bound on how often predictions that ignore the labels are taken for misnumbered ones."""


def as_scores(value: ArrayLike, name: str) -> Array:
    """Return a vector of scores for the positive class, or a matrix with a column per class."""
    scores = as_floats(value, name)
    if scores.ndim == 2 and scores.shape[1] == 1:
        return scores[:, 0]
    if scores.ndim == 1 or (scores.ndim == 2 and scores.shape[1] > 1):
        return scores
    raise InputError(f"{name} must have shape (N,) or (N, classes), got {scores.shape}")


def as_labels(value: ArrayLike, scores: Array) -> Array:
    """Return boolean outcomes for a vector of scores, and int64 classes for a matrix."""
    name = "correct" if scores.ndim == 1 else "labels"
    labels = as_array(value, name)
    if labels.shape == (len(scores), 1):
        labels = labels[:, 0]
    if labels.shape != (len(scores),):
        raise InputError(
            f"{name} must have shape ({len(scores)},) to go with scores of shape "
            f"{scores.shape}, got {labels.shape}"
        )
    if scores.ndim == 2:
        return as_integers(labels, name).astype(np.int64, copy=False)
    if labels.dtype.kind == "b":
        return labels
    labels = as_integers(labels, name)
    check_all((labels == 0) | (labels == 1), labels, name, "only 0 and 1")
    return labels.astype(bool)


def as_temperature(value: object) -> float:
    """Return a positive number. A learned temperature may be a tensor with one element."""
    if hasattr(value, "shape") and hasattr(value, "item") and math.prod(value.shape) == 1:
        value = value.item()
    if not (isinstance(value, Real) and 1e-100 < float(value) < math.inf):
        raise InputError(f"temperature must be a positive number, got {value!r}")
    return float(value)


def check_probabilities(scores: Array) -> None:
    """Raise an error that names the first score, or row of scores, that is not a probability."""
    name = "confidence" if scores.ndim == 1 else "probabilities"
    expectation = "values from 0 to 1 (logits must be declared as such)"
    check_all((scores >= 0) & (scores <= 1), scores, name, expectation)
    if scores.ndim == 2:
        sums = scores.sum(axis=1, dtype=np.float64)
        check_all(abs(sums - 1) <= SUM_TOLERANCE, sums, name, "rows that sum to 1")


def check_logits(logits: Array) -> None:
    """Raise an error that names the first logit, or row of logits, that gives no probability."""
    if logits.ndim == 1:
        check_all(~np.isnan(logits), logits, "logits", "numbers")
        return
    check_all(logits < np.inf, logits, "logits", "finite numbers or -inf")
    top_logits = logits.max(axis=1)
    check_all(top_logits > -np.inf, top_logits, "logits", "a finite number in each row")


def check_finite_loss(logits: Array, labels: Array) -> None:
    """Raise an error that names the first row whose loss is infinite at every temperature."""
    check_logits(logits)
    label_logits = logits[np.arange(len(labels)), labels]
    check_all(label_logits > -np.inf, label_logits, "logits", "a finite value for each true class")


def check_zeros_are_harmless(zero_rows: Array, first_fit: float, second_fit: float) -> None:
    """Raise an error if a temperature depends on what the true classes' zeros stand for."""
    if not math.isclose(first_fit, second_fit, rel_tol=ZERO_TOLERANCE):
        raise InputError(
            f"row {zero_rows[0]} gives its label a probability of 0 ({zero_rows.size} rows in "
            "all), as rounding, half precision and decision trees do. Depending on what that 0 "
            f"stands for, the temperature runs from {first_fit:.3g} to {second_fit:.3g}. Save the "
            "logits, or raise the zeros to a floor of your choice"
        )


def check_same_classes(first: int | None, second: int | None) -> None:
    """Raise an error unless two batches have equally many columns. A vector has None."""
    if first != second:
        shapes = [f"(N, {classes})" if classes else "(N,)" for classes in (first, second)]
        raise InputError(f"cannot mix scores of shapes {shapes[0]} and {shapes[1]}")


def warn_if_probabilities(logits: Array) -> None:
    """Warn of probabilities given as logits, since a second softmax gives plausible figures."""
    first_rows = logits[:MIN_SAMPLES]
    if len(first_rows) < 4 or first_rows.min() < 0:
        return
    if logits.ndim == 2:
        if (abs(first_rows.sum(axis=1) - 1) <= SUM_TOLERANCE).all():
            warn("these logits look like probabilities: none is negative and each row sums to 1")
    elif len(logits) >= MIN_SAMPLES and logits.min() >= 0 and 0.5 < logits.max() <= 1:
        warn("these logits look like probabilities: all lie from 0 to 1")


def check_numbering(predicted: Array, labels: Array, classes: int, *, streaming: bool) -> None:
    """Report labels that are one above or below the columns of a good model.

    This is an error in one call, and a warning in a stream. Where one true class dominates, a
    misnumbered model and a constant one look alike. That draws a warning in one call, and nothing
    in a stream, whose batches are often sorted by class.
    """
    majority = len(labels) / 2
    if len(labels) < MIN_SAMPLES or np.count_nonzero(predicted == labels) >= majority:
        return
    for offset in (-1, 1):
        shifted = labels + offset
        is_possible = shifted.min() >= 0 and shifted.max() < classes
        if not is_possible or np.count_nonzero(predicted == shifted) <= majority:
            continue
        renumbered = "labels + 1" if offset > 0 else "labels - 1"
        message = (
            f"most top classes equal {renumbered}, so the labels seem to be numbered differently "
            f"from the columns. Pass {renumbered}; or, if the numbering is right, pass each top "
            "confidence and whether it was correct to ece, as two vectors"
        )
        if _agree_beyond_chance(predicted, shifted, classes):
            if not streaming:
                raise InputError(message)
            warn(message)
        elif not streaming:
            warn(message)


def _agree_beyond_chance(predicted: Array, labels: Array, classes: int) -> bool:
    """Tell whether shuffled predictions would almost never be right as often as these."""
    samples = len(labels)
    predicted_shares = np.bincount(predicted, minlength=classes) / samples
    chance = float(predicted_shares[labels].mean())
    accuracy = float((predicted == labels).mean())
    if accuracy <= chance:
        return False
    # By Chernoff's bound, the probability is at most exp(-samples * divergence).
    divergence = accuracy * math.log(accuracy / chance)
    if accuracy < 1:
        divergence += (1 - accuracy) * math.log((1 - accuracy) / (1 - chance))
    return math.exp(-samples * divergence) < FALSE_ALARM_RATE
