"""Precision, recall and average precision, from counts along a ranking."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore._core import matching
from boxscore._core.curves import sample_steps
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_array, check_all, check_finite
from boxscore._utils.errors import InputError, as_count, check_choice

_FUNCTIONS_AT_ONCE = 500  # The samples of so many stay in the cache.


@dataclass(frozen=True)
class Interpolation:
    """How a precision-recall curve becomes one number."""

    description: str
    recall_thresholds: tuple[float, ...]
    """Where the envelope of the curve is sampled, rising."""
    is_exact: bool = False
    """AP is the area under the envelope, not the mean of those samples."""
    epsilon: float = 0.0
    """Added to the denominator of precision."""

    @cached_property
    def grid(self) -> Floats:
        return np.array(self.recall_thresholds)

    def average(self, envelopes: "Steps") -> Floats:
        """The AP of each curve."""
        return envelopes.areas() if self.is_exact else envelopes.means(self.grid)


# These grids are the references' own. Some points are not the nearest doubles to i/100 or i/10, and
# that decides whether a recall such as 7/10 reaches them.
_HUNDREDTHS = tuple(np.linspace(0, 1, 101).tolist())
INTERPOLATIONS = {
    "all": Interpolation("all-point", _HUNDREDTHS, is_exact=True),
    "voc07": Interpolation("11-point", tuple(np.arange(0, 1.1, 0.1).tolist())),
    "coco": Interpolation("101-point", _HUNDREDTHS, epsilon=float(np.spacing(1))),
}


class Steps(NamedTuple):
    """Step functions of recall. A step holds its value up to and including its recall."""

    starts: Array
    """Function i has the steps `starts[i]:starts[i + 1]`, by rising recall."""
    recall: Floats
    values: Floats
    beyond: Floats
    """Each function's value after its last step: 0, or NaN if there was nothing to recall."""

    def sample(self, chosen: Array, grid: Floats) -> Floats:
        """The functions `chosen`, of shape (..., N), at each recall of `grid`: (..., grid, N)."""
        return sample_steps(*self, chosen, grid)

    def means(self, grid: Floats) -> Floats:
        """The mean of each function over `grid`."""
        means, with_steps = self.beyond.copy(), np.flatnonzero(np.diff(self.starts))
        for first in range(0, len(with_steps), _FUNCTIONS_AT_ONCE):
            block = with_steps[first : first + _FUNCTIONS_AT_ONCE]
            means[block] = self.sample(block, grid).mean(axis=0)
        return means

    def areas(self) -> Floats:
        """The area under each function."""
        areas, with_steps = self.beyond.copy(), np.flatnonzero(np.diff(self.starts))
        firsts, widths = self.starts[with_steps], np.diff(self.recall, prepend=0)
        widths[firsts] = self.recall[firsts]
        areas[with_steps] += np.add.reduceat(widths * self.values, firsts)
        return areas


def precision_of(true: Array, false: Array, epsilon: float = 0.0) -> Floats:
    """From the numbers of true and false positives, in pycocotools' order of operations."""
    detected = np.add(false, true, dtype=np.float64)
    detected += epsilon
    return np.divide(true, detected, out=detected)


class PrecisionRecallCurve(NamedTuple):
    precision: Floats
    recall: Floats
    scores: Floats


def precision_recall_curve(
    scores: ArrayLike, is_true_positive: ArrayLike, num_truth: int
) -> PrecisionRecallCurve:
    """Precision and recall after each detection, by falling score; ties keep their order.

    `scores` and `is_true_positive` have shape (N,), and `num_truth` is the number of objects there
    were to find. Nothing is interpolated. Recall is NaN if `num_truth` is 0.

    >>> precision, recall, scores = precision_recall_curve([0.9, 0.7, 0.8], [1, 1, 0], 4)
    >>> precision.round(2).tolist(), recall.tolist()
    ([1.0, 0.5, 0.67], [0.25, 0.25, 0.5])
    """
    ranked_scores, is_hit = _ranked(scores, is_true_positive, num_truth)
    true, false = np.cumsum(is_hit), np.cumsum(~is_hit)
    recall = true / (num_truth or np.nan)
    return PrecisionRecallCurve(precision_of(true, false), recall, ranked_scores)


def average_precision(
    scores: ArrayLike, is_true_positive: ArrayLike, num_truth: int, *, method: str = "all"
) -> float:
    """Average the best precision at or beyond each recall. NaN if `num_truth` is 0.

    The arguments are those of `precision_recall_curve`. `method` is "all" (every recall, as Pascal
    VOC from 2010), "voc07" (11 recalls) or "coco" (101 recalls, with pycocotools' arithmetic).

    >>> round(average_precision([5, 4, 3, 2, 1], [1, 0, 1, 1, 0], 3), 4)
    0.8333
    """
    check_choice(method, "method", INTERPOLATIONS)
    interpolation = INTERPOLATIONS[method]
    places = np.flatnonzero(_ranked(scores, is_true_positive, num_truth)[1])
    if num_truth == 0:
        return float("nan")
    true = np.arange(1, places.size + 1)
    precision = precision_of(true, places + 1 - true, interpolation.epsilon)
    best_onward = np.maximum.accumulate(precision[::-1])[::-1]
    envelope = Steps(np.array([0, len(true)]), true / num_truth, best_onward, np.zeros(1))
    return float(interpolation.average(envelope)[0])


def _ranked(scores: ArrayLike, is_true_positive: ArrayLike, num_truth: int) -> tuple[Floats, Array]:
    scores = as_array(scores, "scores").astype(np.float64, copy=False)
    flags = as_array(is_true_positive, "is_true_positive")
    if scores.ndim != 1 or flags.shape != scores.shape:
        raise InputError(
            "scores and is_true_positive must both have shape (N,), "
            f"got {scores.shape} and {flags.shape}"
        )
    check_finite(scores, "scores")
    is_hit = flags.astype(bool, copy=False)
    check_all(is_hit == flags, flags, "is_true_positive", "only 0 and 1")
    if (hits := np.count_nonzero(is_hit)) > as_count(num_truth, "num_truth", least=0):
        raise InputError(f"num_truth must be at least the {hits} true positives, got {num_truth}")
    order = matching.order_by_score(scores)
    return scores[order], is_hit[order]
