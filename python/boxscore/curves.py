"""Precision, recall and average precision, from counts along a ranking."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boxscore._arrays import Array, ArrayLike, Floats, as_array, check_all, check_finite
from boxscore._core import empty, matching
from boxscore.errors import InputError, as_count, check_choice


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


# These grids are the references' own. Some points are not the nearest doubles to i/100 or i/10, and
# that decides whether a recall such as 7/10 reaches them.
_HUNDREDTHS = tuple(np.linspace(0, 1, 101).tolist())
INTERPOLATIONS = {
    "all": Interpolation("all-point", _HUNDREDTHS, is_exact=True),
    "voc07": Interpolation("11-point", tuple(np.arange(0, 1.1, 0.1).tolist())),
    "coco": Interpolation("101-point", _HUNDREDTHS, epsilon=float(np.spacing(1))),
}


class Points(NamedTuple):
    """Points of many curves at once. Those of one curve stand together, by rising recall."""

    curve: Array
    precision: Floats
    recall: Floats

    @classmethod
    def from_counts(
        cls, curve: Array, true: Array, false: Array, num_truth: Array | int, epsilon: float = 0.0
    ) -> "Points":
        precision = np.add(false, true, dtype=np.float64)
        precision += epsilon
        return cls(curve, np.divide(true, precision, out=precision), true / num_truth)

    def best_from(
        self, values: Floats, grid: tuple[float, ...], curves: int, floor: float
    ) -> Floats:
        """For each recall of `grid` and each curve, the greatest of `values` at or beyond it."""
        cell = np.searchsorted(grid, self.recall, side="right")  # the last recall that is reached
        cell *= curves
        cell += self.curve
        best = empty((len(grid) + 1) * curves).reshape(len(grid) + 1, curves)
        best.fill(floor)
        np.maximum.at(best.reshape(-1), cell, values)
        for row in range(len(grid) - 1, 0, -1):  # ten times as fast as maximum.accumulate
            np.maximum(best[row], best[row + 1], out=best[row])
        return best[1:]

    def sampled_envelope(self, grid: tuple[float, ...], curves: int) -> Floats:
        """The interpolated precision, of shape (grid, curves); 0 where a recall is not reached."""
        return self.best_from(self.precision, grid, curves, 0.0)

    def area_under_envelope(self, curves: int) -> Floats:
        area = np.zeros(curves)
        starts = np.flatnonzero(np.diff(self.curve, prepend=-1))
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            envelope = np.maximum.accumulate(self.precision[start:end][::-1])[::-1]
            area[self.curve[start]] = np.sum(np.diff(self.recall[start:end], prepend=0) * envelope)
        return area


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
    with np.errstate(invalid="ignore"):
        points = Points.from_counts(np.zeros_like(true), true, false, num_truth)
    return PrecisionRecallCurve(points.precision, points.recall, ranked_scores)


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
    points = Points.from_counts(
        np.zeros_like(true), true, places + 1 - true, num_truth, interpolation.epsilon
    )
    if interpolation.is_exact:
        return float(points.area_under_envelope(1)[0])
    return float(points.sampled_envelope(interpolation.recall_thresholds, 1).mean())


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
