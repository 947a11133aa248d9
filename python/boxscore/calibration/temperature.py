"""Temperature scaling: one number that divides all logits."""

import itertools
import math

import numpy as np

from boxscore._core import calibration as core
from boxscore._utils.arrays import Array, ArrayLike, Floats
from boxscore._utils.errors import InputError, warn
from boxscore._utils.progress import with_progress
from boxscore.calibration import checks
from boxscore.calibration.probabilities import sigmoid, to_logits

LOG_BOUND = 10.0
"""The temperature lies between exp(-LOG_BOUND) and exp(LOG_BOUND), as in scikit-learn."""

FINAL_STEP = 1e-6
"""The search ends after a step this small, which leaves an error of about its square."""


def fit_temperature(logits: ArrayLike, labels: ArrayLike, *, progress: bool = True) -> float:
    """Find the temperature T for which softmax(logits / T) has the least log loss.

    Args:
        logits: Shape (N, classes), or (N,) for a sigmoid. Use held-out data.
        labels: Shape (N,): the true classes, or 0 and 1 for a sigmoid.
        progress: Whether long work shows its progress on a terminal.

    Returns:
        T, from exp(-10) to exp(10). Where no temperature is best, as when every prediction is
        right, this warns and returns the bound that the loss falls towards.

    Raises:
        InputError: If there are no samples, a logit or label is invalid, or the labels are clearly
            numbered one above or below the columns.

    >>> round(fit_temperature([[2.0, 0.0]] * 4, [0, 0, 0, 1]), 4)  # 2 / log(3)
    1.8205
    """
    scores = checks.as_scores(logits, "logits")
    classes = checks.as_labels(labels, scores).astype(np.int64, copy=False)
    if len(scores) == 0:
        raise InputError("fitting a temperature needs at least one sample")
    checks.warn_if_probabilities(scores)
    if scores.ndim == 1:
        checks.check_logits(scores)
        # Two columns with the same probabilities, in which an infinite logit becomes -inf.
        scores = np.stack([np.minimum(-scores, 0), np.minimum(scores, 0)], axis=1)
        log_scale = _best_log_scale(scores, classes, progress)
    else:
        log_scale = _best_log_scale(np.ascontiguousarray(scores), classes, progress)
        checks.check_numbering(scores.argmax(axis=1), classes, scores.shape[1], streaming=False)

    temperature = math.exp(-log_scale)
    if math.isclose(abs(log_scale), LOG_BOUND, abs_tol=1e-3):
        cause = "every prediction is right" if log_scale > 0 else "logits are no better than chance"
        warn(f"the temperature stopped at its bound, {temperature:.3g}, as it does when {cause}")
    return temperature


def fit_to_probabilities(probabilities: ArrayLike, labels: ArrayLike) -> float:
    """Fit a temperature to the logarithms of probabilities.

    A true class's probability of 0 may stand for anything up to the smallest probability that
    occurs. The fit is then made for both extremes, and they must agree.
    """
    scores = checks.as_scores(probabilities, "confidence")
    classes = checks.as_labels(labels, scores)
    logits = to_logits(scores)
    temperature = fit_temperature(logits, classes)
    if scores.ndim == 1:
        of_label = np.where(classes, scores, 1 - scores)
        is_saturated = (scores == 0) | (scores == 1)
    else:
        of_label = scores[np.arange(len(scores)), classes]
        is_saturated = scores == 0
    zero_rows = np.flatnonzero(of_label == 0)
    if zero_rows.size:
        largest = abs(logits[~is_saturated]).max(initial=0)
        other_extreme = fit_temperature(logits.clip(-largest, largest), classes)
        checks.check_zeros_are_harmless(zero_rows, other_extreme, temperature)
    return temperature


def apply_temperature(logits: ArrayLike, temperature: float) -> Floats:
    """Turn logits into probabilities at a temperature.

    Args:
        logits: Shape (N, classes), or (N,) for a sigmoid.
        temperature: A positive number, such as `fit_temperature` returns.

    Returns:
        softmax(logits / temperature), or the sigmoid, in float64. The predicted class never
        changes, not even through rounding.

    Raises:
        InputError: If a logit or the temperature is invalid.

    >>> apply_temperature([[2.0, 0.0]], 1.8205).round(2)
    array([[0.75, 0.25]])
    """
    scores = checks.as_scores(logits, "logits")
    temperature = checks.as_temperature(temperature)
    checks.check_logits(scores)
    checks.warn_if_probabilities(scores)
    if scores.ndim == 1:
        positive = sigmoid(np.divide(scores, temperature, dtype=np.float64))
        # A tiny logit rounds to 0.5. Move it one step back towards its own side.
        tied = np.flatnonzero(positive == 0.5)
        positive[tied] = np.nextafter(0.5, 0.5 + np.sign(scores[tied], dtype=np.float64))
        return positive

    top = scores.argmax(axis=1)
    top_logits = scores[np.arange(len(scores)), top]
    probabilities = np.subtract(scores, top_logits[:, None], dtype=np.float64)
    probabilities /= temperature
    np.exp(probabilities, out=probabilities)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    # Rounding can tie the top class with an earlier one. Raise it by one step.
    tied = np.flatnonzero(probabilities.argmax(axis=1) != top)
    probabilities[tied, top[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
    return probabilities


def _best_log_scale(logits: Array, labels: Array, progress: bool) -> float:
    """Find the log(1 / T) at which the slope of the loss, which is convex in 1 / T, is zero.

    This takes Newton's steps, and bisects where a step would leave the bracket around the answer.
    """
    low, high = -LOG_BOUND, LOG_BOUND
    log_scale = 0.0
    for _ in with_progress(itertools.count(), 0, "pass", show=progress):
        slope, curvature, shortfall = core.loss_derivatives(logits, labels, math.exp(log_scale))
        if not math.isfinite(slope):
            checks.check_finite_loss(logits, labels)
            raise InputError("logits are too large to fit a temperature to")
        if shortfall == 0:  # Every label has the top logit, so sharpening helps unless all tie.
            is_all_tied = (logits == logits[:, :1]).all()
            return 0.0 if is_all_tied else LOG_BOUND
        if slope == 0:
            break
        if slope > 0:
            high = log_scale
        else:
            low = log_scale
        step = -slope / max(curvature, abs(slope) / 2)  # At most 2, however flat the loss is.
        if abs(step) >= FINAL_STEP and not low < log_scale + step < high:
            step = (low + high) / 2 - log_scale
        log_scale += step
        if abs(step) < FINAL_STEP:
            break
    return log_scale
