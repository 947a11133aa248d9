"""The definitions of precision, recall and average precision (AP).

`evaluate` and `average_precision` share them. The core counts true and false positives at the
corners of each curve's envelope, `precision_envelopes` turns the counts into precision by recall,
and `ap_terms` gives the values whose mean is AP.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore._core import curves as core
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_array, check_all, check_finite
from boxscore._utils.errors import InputError, as_count, check_choice


@dataclass(frozen=True)
class Interpolation:
    """How a precision-recall curve becomes one number."""

    description: str
    recall_thresholds: tuple[float, ...]
    """The rising recalls at which the curve's envelope is sampled."""
    is_exact: bool = False
    """Whether AP is the area under the envelope, in place of the mean of those samples."""
    epsilon: float = 0.0
    """Added to the denominator of precision, as pycocotools does."""
    is_trapezoid: bool = False
    """Whether AP is the trapezoid rule on the samples, in place of their mean. At a recall where
    the envelope steps down, the lower value is then sampled, as `np.interp` has it."""
    has_tail: bool = False
    """Whether a curve runs on from its last point, in a straight line to precision 0 at recall 1.
    If not, it drops to 0 at once."""

    @cached_property
    def grid(self) -> Floats:
        """The recalls at which to evaluate the envelope, for a sample at each threshold."""
        recalls = np.array(self.recall_thresholds)
        return np.nextafter(recalls, np.inf) if self.is_trapezoid else recalls


# These grids are computed as the references compute them. Some points are not the nearest doubles
# to i/100 or i/10, and that decides whether a recall such as 7/10 reaches them.
_HUNDREDTHS = tuple(np.linspace(0, 1, 101).tolist())
INTERPOLATIONS = {
    "all": Interpolation("all-point", _HUNDREDTHS, is_exact=True),
    "voc07": Interpolation("11-point", tuple(np.arange(0, 1.1, 0.1).tolist())),
    "coco": Interpolation("101-point", _HUNDREDTHS, epsilon=float(np.spacing(1))),
    "ultralytics": Interpolation("101-point trapezoid", _HUNDREDTHS, is_trapezoid=True),
    "ultralytics-legacy": Interpolation(
        "101-point trapezoid with a tail", _HUNDREDTHS, is_trapezoid=True, has_tail=True
    ),
}


class StepFunctions(NamedTuple):
    """Step functions of recall, end to end. A step holds up to and including its recall."""

    starts: Array
    """Function i has the steps `starts[i]:starts[i + 1]`, by rising recall."""
    recall: Floats
    values: Floats
    beyond: Floats
    """Each function's value after its last step: 0, or NaN if there was nothing to recall."""

    @classmethod
    def from_counts(
        cls, lengths: Array, true_positives: Array, num_truth: Floats, values: Floats
    ) -> "StepFunctions":
        """Build functions with `lengths` steps each, at the recalls that `true_positives` give.

        `num_truth` is each function's number of objects, or NaN where there are none.
        """
        starts = np.concatenate([[0], lengths.cumsum()])
        objects = num_truth.repeat(lengths).astype(np.float64, copy=False)
        recall = np.divide(true_positives, objects, out=objects)
        return cls(starts, recall, values, beyond=np.where(np.isnan(num_truth), np.nan, 0.0))

    def sample(self, chosen: Array, grid: Floats) -> Floats:
        """Evaluate the functions `chosen`, of shape (..., N), on `grid`: (..., len(grid), N)."""
        return core.sample_steps(*self, chosen, grid)

    def areas(self) -> Floats:
        """Return the area under each function."""
        with_steps = np.flatnonzero(np.diff(self.starts))
        first_steps = self.starts[with_steps]
        widths = np.diff(self.recall, prepend=0)
        widths[first_steps] = self.recall[first_steps]
        areas = self.beyond.copy()
        areas[with_steps] += np.add.reduceat(widths * self.values, first_steps)
        return areas


def precision_of(true_positives: Array, false_positives: Array, epsilon: float = 0.0) -> Floats:
    """Return TP / (FP + TP + epsilon), in pycocotools' order of operations."""
    detections = np.add(false_positives, true_positives, dtype=np.float64)
    detections += epsilon
    return np.divide(true_positives, detections, out=detections)


def precision_envelopes(
    corners: Array, lengths: Array, num_truth: Floats, interpolation: Interpolation
) -> StepFunctions:
    """Return, for each curve, the best precision at or beyond each recall.

    `corners` has a row of true and false positives for each point that is more precise than all
    later points of its curve. `lengths` says how many rows each curve has.
    """
    true_positives, false_positives = corners.T
    precision = precision_of(true_positives, false_positives, interpolation.epsilon)
    return StepFunctions.from_counts(lengths, true_positives, num_truth, precision)


def with_tails(
    envelopes: StepFunctions,
    true_positives: Array,
    false_positives: Array,
    interpolation: Interpolation,
) -> StepFunctions:
    """Continue each curve, whose totals are given, in a straight line to precision 0 at recall 1.

    The line is added as one step for each recall threshold that lies on it.
    """
    starts, recall, values, beyond = envelopes
    with_steps = np.flatnonzero(np.diff(starts))
    last_recall = recall[starts[with_steps + 1] - 1]
    last_precision = precision_of(true_positives[with_steps], false_positives[with_steps])

    recalls = np.array(interpolation.recall_thresholds)
    tail, sample = np.nonzero((last_recall[:, None] <= recalls) & (recalls < 1))
    precision = last_precision[tail] * (1 - recalls[sample]) / (1 - last_recall[tail])
    curves = with_steps[tail]
    return StepFunctions(
        starts + np.searchsorted(curves, np.arange(len(starts))),
        np.insert(recall, starts[curves + 1], interpolation.grid[sample]),
        np.insert(values, starts[curves + 1], precision),
        beyond,
    )


def ap_terms(envelopes: StepFunctions, chosen: Array, interpolation: Interpolation) -> Floats:
    """Return the values whose mean is the AP of each chosen curve: (..., N) -> (..., terms, N).

    They are the envelope's precision at each recall threshold, the mean height of each trapezoid
    between those or, for all-point interpolation, the one area under it. Callers take the mean,
    because pycocotools takes a single mean over thresholds, recalls and classes, and a mean of
    means would differ in the last bit.
    """
    if interpolation.is_exact:
        return envelopes.areas()[chosen][..., None, :]
    samples = envelopes.sample(chosen, interpolation.grid)
    if interpolation.is_trapezoid:
        return (samples[..., :-1, :] + samples[..., 1:, :]) / 2
    return samples


def average_precisions(envelopes: StepFunctions, interpolation: Interpolation) -> Floats:
    """Return the AP of every curve: the mean of its `ap_terms`, up to rounding.

    This is for the many curves of resamples, whose terms would take too long to store.
    """
    if interpolation.is_exact:
        return envelopes.areas()
    grid = interpolation.grid
    if interpolation.is_trapezoid:
        return (core.mean_steps(*envelopes, grid[:-1]) + core.mean_steps(*envelopes, grid[1:])) / 2
    return core.mean_steps(*envelopes, grid)


class PrecisionRecallCurve(NamedTuple):
    """Precision and recall after each detection, and its score. Each has shape (N,)."""

    precision: Floats
    recall: Floats
    scores: Floats


def precision_recall_curve(
    scores: ArrayLike, is_true_positive: ArrayLike, num_truth: int
) -> PrecisionRecallCurve:
    """Compute precision and recall after each detection, by falling score.

    Tied detections keep their order, and nothing is interpolated.

    Args:
        scores: The detections' scores, of shape (N,).
        is_true_positive: Whether each detection is right, of shape (N,).
        num_truth: The number of objects that there were to find.

    Returns:
        The arrays `precision`, `recall` and `scores`. Recall is NaN if `num_truth` is 0.

    Raises:
        InputError: The shapes differ, a score is not finite, or there are more true positives
            than objects.

    >>> precision, recall, scores = precision_recall_curve([0.9, 0.7, 0.8], [1, 1, 0], 4)
    >>> precision.round(2).tolist(), recall.tolist()
    ([1.0, 0.5, 0.67], [0.25, 0.25, 0.5])
    """
    ranked_scores, is_true = _rank(scores, is_true_positive, num_truth)
    true_positives, false_positives = np.cumsum(is_true), np.cumsum(~is_true)
    precision = precision_of(true_positives, false_positives)
    recall = true_positives / (num_truth or np.nan)
    return PrecisionRecallCurve(precision, recall, ranked_scores)


def average_precision(
    scores: ArrayLike, is_true_positive: ArrayLike, num_truth: int, *, method: str = "all"
) -> float:
    """Compute AP: the best precision at or beyond each recall, averaged over recall.

    Args:
        scores: The detections' scores, of shape (N,). Tied detections keep their order.
        is_true_positive: Whether each detection is right, of shape (N,).
        num_truth: The number of objects that there were to find.
        method: "all" averages over every recall, as Pascal VOC does from 2010. "voc07" averages
            over 11 recalls, and "coco" over 101, with pycocotools' arithmetic. "ultralytics" and
            "ultralytics-legacy" apply the trapezoid rule, as the protocols of those names do.

    Returns:
        AP, from 0 to 1, or NaN if `num_truth` is 0.

    Raises:
        InputError: As in `precision_recall_curve`, or `method` is unknown.

    >>> round(average_precision([5, 4, 3, 2, 1], [1, 0, 1, 1, 0], 3), 4)
    0.8333
    """
    check_choice(method, "method", INTERPOLATIONS)
    interpolation = INTERPOLATIONS[method]
    _, is_true = _rank(scores, is_true_positive, num_truth)
    ranks = np.flatnonzero(is_true)
    false_positives_before = ranks - np.arange(len(ranks))
    corners = core.envelope_corners(false_positives_before.astype(np.uint32))
    lengths, objects = np.array([len(corners)]), np.array([num_truth or np.nan], np.float64)
    envelope = precision_envelopes(corners, lengths, objects, interpolation)
    if interpolation.has_tail:
        totals = np.array([[len(ranks)], [len(is_true) - len(ranks)]])
        envelope = with_tails(envelope, totals[0], totals[1], interpolation)
    return float(ap_terms(envelope, np.array([0]), interpolation).mean())


def _rank(scores: ArrayLike, is_true_positive: ArrayLike, num_truth: int) -> tuple[Floats, Array]:
    """Check the arguments, and return the scores and flags by falling score."""
    values = as_array(scores, "scores").astype(np.float64, copy=False)
    flags = as_array(is_true_positive, "is_true_positive")
    if values.ndim != 1 or flags.shape != values.shape:
        raise InputError(
            "scores and is_true_positive must both have shape (N,), "
            f"got {values.shape} and {flags.shape}"
        )
    check_finite(values, "scores")
    is_true = flags.astype(bool, copy=False)
    check_all(is_true == flags, flags, "is_true_positive", "only 0 and 1")
    true_positives = np.count_nonzero(is_true)
    if true_positives > as_count(num_truth, "num_truth", least=0):
        raise InputError(
            f"num_truth must be at least the {true_positives} true positives, got {num_truth}"
        )
    order = core.order_by_score(values)
    return values[order], is_true[order]
