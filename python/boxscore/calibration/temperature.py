"""Temperature scaling: one number that divides all logits."""

import itertools
import math

import numpy as np

from boxscore._core import calibration as core
from boxscore._utils.arrays import Array, ArrayLike, Floats, check_all
from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import with_progress
from boxscore.calibration import inputs

LOG_BOUND = 10.0
"""The temperature lies between exp(-LOG_BOUND) and exp(LOG_BOUND), as in scikit-learn."""

ZERO_TOLERANCE = 0.05
"""The share by which the meaning of a zero may move a temperature."""


def fit_temperature(logits: ArrayLike, labels: ArrayLike, *, progress: bool = False) -> float:
    """Return the temperature T for which softmax(logits / T) has the least log loss.

    `logits` has shape (N, classes), or (N,) for a sigmoid with labels 0 and 1. Fit on held-out
    data. Where no temperature is best, as when every prediction is right, this warns and returns
    the bound that the loss falls towards. `progress` counts the passes on a terminal.

    >>> round(fit_temperature([[2.0, 0.0]] * 4, [0, 0, 0, 1]), 4)  # 2 / log(3)
    1.8205
    """
    scores = inputs.as_scores(logits, "logits")
    classes = inputs.as_labels(labels, scores).astype(np.int64, copy=False)
    if len(scores) == 0:
        raise InputError("fitting a temperature needs at least one sample")
    inputs.warn_if_probabilities(scores)
    if scores.ndim == 1:
        inputs.check_logits(scores)
        scores = np.stack([np.minimum(-scores, 0), np.minimum(scores, 0)], axis=1)

    log_scale = _best_log_scale(np.ascontiguousarray(scores), classes, progress)
    temperature = math.exp(-log_scale)
    if abs(log_scale) > LOG_BOUND - 1e-3:
        cause = "every prediction is right" if log_scale > 0 else "logits are no better than chance"
        warn(f"the temperature stopped at its bound, {temperature:.3g}, as it does when {cause}")
    return temperature


def fit_to_probabilities(probabilities: ArrayLike, labels: ArrayLike, *, progress: bool) -> float:
    """`fit_temperature` on their logarithms, unless it hangs on what a true class's 0 is taken for.

    Such a zero may stand for anything from the dtype's least value to the least one that occurs.
    """
    scores = inputs.as_scores(probabilities, "confidence")
    classes, logits = inputs.as_labels(labels, scores), inputs.to_logits(scores)
    temperature = fit_temperature(logits, classes, progress=progress)
    if scores.ndim == 1:
        rows, is_floored = np.flatnonzero(scores == ~classes), scores % 1 == 0
    else:
        rows, is_floored = np.flatnonzero(scores[np.arange(len(scores)), classes] == 0), scores == 0
    if rows.size:
        reach = abs(logits[~is_floored]).max(initial=0)
        other = fit_temperature(logits.clip(-reach, reach), classes, progress=progress)
        if not math.isclose(other, temperature, rel_tol=ZERO_TOLERANCE):
            raise InputError(
                f"row {rows[0]} gives its label a probability of 0 ({rows.size} rows in all), as "
                "rounding, half precision and trees leave. By what that is taken for, the "
                f"temperature runs from {other:.3g} to {temperature:.3g}. Save the logits, or "
                "raise the zeros to a floor of your choice"
            )
    return temperature


def apply_temperature(logits: ArrayLike, temperature: float) -> Floats:
    """Return softmax(logits / temperature) in float64, or the sigmoid for a vector of logits.

    The predicted class never changes, not even through rounding.

    >>> apply_temperature([[2.0, 0.0]], 1.8205).round(2)
    array([[0.75, 0.25]])
    """
    scores = inputs.as_scores(logits, "logits")
    temperature = inputs.as_temperature(temperature)
    inputs.check_logits(scores)
    inputs.warn_if_probabilities(scores)
    if scores.ndim == 1:
        positive = sigmoid(np.divide(scores, temperature, dtype=np.float64))
        tied = np.flatnonzero(positive == 0.5)
        positive[tied] = np.nextafter(0.5, 0.5 + np.sign(scores[tied], dtype=np.float64))
        return positive

    rows, top = np.arange(len(scores)), scores.argmax(axis=1)
    weights = np.subtract(scores, scores[rows, top, None], dtype=np.float64)
    weights /= temperature
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=1, keepdims=True)
    tied = np.flatnonzero(weights.argmax(axis=1) != top)
    weights[tied, top[tied]] = np.nextafter(weights[tied].max(axis=1), 1)
    return weights


def sigmoid(logits: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def _best_log_scale(logits: Array, labels: Array, progress: bool) -> float:
    """Find where the slope of the loss, which is convex in 1 / T, is zero.

    Newton's steps are taken in log(1 / T), and give way to bisection when they leave the bracket.
    """
    low, high, at = -LOG_BOUND, LOG_BOUND, 0.0
    for _ in with_progress(itertools.count(), 0, "pass", show=progress):  # 0: no known total
        slope, curvature, shortfall = core.loss_derivatives(logits, labels, math.exp(at))
        if not math.isfinite(slope):
            inputs.check_logits(logits)
            of_label = logits[np.arange(len(labels)), labels]
            check_all(of_label > -np.inf, of_label, "logits", "a finite value for each true class")
            raise InputError("logits are too large to fit a temperature to")
        if shortfall == 0:  # Sharpening only helps, unless all classes are tied.
            return LOG_BOUND if (logits.max(axis=1) != logits.T).any() else 0.0
        if slope == 0:
            return at
        low, high = (low, at) if slope > 0 else (at, high)
        step = -slope / max(curvature, abs(slope) / 2)
        if abs(step) >= 1e-6 and not low < at + step < high:
            step = (low + high) / 2 - at
        at += step
        if abs(step) < 1e-6:  # A Newton step this small leaves an error of about its square.
            break
    return at
