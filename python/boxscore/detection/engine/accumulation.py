"""The third step of an evaluation: turn ranked matches into precision-recall curves.

Axes are named as in pycocotools: IoU threshold (T), recall (R), class (K), area range (A) and limit
on detections (M).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore._core import matching as core
from boxscore._utils.arrays import Array, Floats
from boxscore.curves import Interpolation, StepFunctions, ap_terms, precision_envelopes, with_tails
from boxscore.detection.engine.matching import Matches


class CurveCounts(NamedTuple):
    """The core's counts for each curve, as cpp/detection/curve_counts.hpp describes them."""

    true_positives: Array
    lengths: Array
    corners: Array
    scores: Floats


@dataclass(frozen=True, eq=False)
class Curves:
    """A precision-recall curve for each class, area range and IoU threshold.

    A class without objects in an area range is NaN there. Curves are kept as the few corners of
    their envelopes, and sampled only when a figure needs them.
    """

    interpolation: Interpolation
    envelopes: StepFunctions
    """The best precision at or beyond each recall, at the largest limit on detections."""
    index: Array
    """Shape (K, A, T): which function of `envelopes` each curve is."""
    recall: Floats
    """Shape (M, K, A, T): the recall that each curve reaches."""

    @cached_property
    def precision(self) -> Floats:
        """Shape (T, R, K, A): the interpolated precision at the largest limit."""
        return self.sample(self.envelopes)

    def ap_terms(self, chosen: Array) -> Floats:
        """Return the values whose mean is the AP of the curves `chosen` from `index`."""
        return ap_terms(self.envelopes, chosen, self.interpolation)

    def sample(self, functions: StepFunctions) -> Floats:
        """Evaluate one function for each curve at the recall thresholds, giving (T, R, K, A)."""
        classes, ranges, thresholds = self.index.shape
        grid = self.interpolation.grid
        samples = functions.sample(self.index.reshape(classes * ranges, thresholds).T, grid)
        return samples.reshape(thresholds, len(grid), classes, ranges)


def accumulate(
    matches: Matches, interpolation: Interpolation, detection_limits: Sequence[int]
) -> Curves:
    """Count true and false positives along each class's ranking, and build the curves."""
    counts = CurveCounts(*core.count(matches, detection_limits, False))
    num_truth = _num_truth(matches.object_counts.T, matches.threshold_count)
    curves = _curves(counts, num_truth, interpolation, len(detection_limits))
    if not interpolation.has_tail:
        return curves
    false_positives = core.count_false_positives(matches, detection_limits[-1], None, None)
    return _with_tails(curves, counts, false_positives)


def accumulate_resampled(
    matches: Matches,
    interpolation: Interpolation,
    detection_limits: Sequence[int],
    groups: Array,
    weights: Array,
    object_counts: Array,
) -> Curves:
    """Build the curves of `core.RESAMPLES` (S) datasets that weight the images differently.

    A match never leaves its image, so this needs no matching. The arrays of the result have one
    more axis, S, after T.

    Args:
        matches, interpolation, detection_limits: As in `accumulate`.
        groups: For each of `matches.ranked`, the group of its image, as uint32.
        weights: How many times each group counts in each dataset, as uint32 of shape (groups, S).
        object_counts: The objects that each dataset then has, of shape (K, A, S).
    """
    counts = CurveCounts(*core.count_resampled(matches, detection_limits, groups, weights))
    num_truth = _num_truth(object_counts, matches.threshold_count)
    curves = _curves(counts, num_truth, interpolation, len(detection_limits))
    if not interpolation.has_tail:
        return curves
    false_positives = core.count_false_positives(matches, detection_limits[-1], groups, weights)
    return _with_tails(curves, counts, false_positives)


def coco_arrays(
    matches: Matches, interpolation: Interpolation, detection_limits: Sequence[int]
) -> dict[str, Floats]:
    """Return `precision`, `recall` and `scores` as pycocotools' `eval` has them, -1 included."""
    num_truth = _num_truth(matches.object_counts.T, matches.threshold_count)
    classes, ranges, thresholds = num_truth.shape
    recall = np.empty((thresholds, classes, ranges, len(detection_limits)))
    precision = np.empty((thresholds, len(interpolation.grid), *recall.shape[1:]))
    scores = np.empty_like(precision)
    for m, limit in enumerate(detection_limits):
        counts = CurveCounts(*core.count(matches, [limit], True))
        curves = _curves(counts, num_truth, interpolation, limits=1)
        precision[..., m] = curves.sample(curves.envelopes)
        scores[..., m] = curves.sample(_scores_by_recall(counts, num_truth))
        recall[..., m] = curves.recall[0].transpose(2, 0, 1)

    arrays = {"precision": precision, "recall": recall, "scores": scores}
    for array in arrays.values():
        array[..., matches.object_counts.T == 0, :] = -1
    return arrays


def _num_truth(object_counts: Array, thresholds: int) -> Floats:
    """Give each curve its number of objects, or NaN for none: (K, A, ...) -> (K, A, T, ...)."""
    num_truth = np.where(object_counts > 0, object_counts, np.nan)
    return np.expand_dims(num_truth, 2).repeat(thresholds, axis=2)


def _curves(
    counts: CurveCounts, num_truth: Floats, interpolation: Interpolation, limits: int
) -> Curves:
    classes, *other_axes = num_truth.shape
    true_positives = counts.true_positives.reshape(classes, limits, *other_axes).swapaxes(0, 1)
    return Curves(
        interpolation,
        precision_envelopes(counts.corners, counts.lengths, num_truth.ravel(), interpolation),
        index=np.arange(num_truth.size).reshape(num_truth.shape),
        recall=true_positives / num_truth,
    )


def _with_tails(curves: Curves, counts: CurveCounts, false_positives: Array) -> Curves:
    limits, classes, *other_axes = curves.recall.shape
    true_positives = counts.true_positives.reshape(classes, limits, *other_axes)[:, -1].ravel()
    envelopes = with_tails(curves.envelopes, true_positives, false_positives, curves.interpolation)
    return replace(curves, envelopes=envelopes)


def _scores_by_recall(counts: CurveCounts, num_truth: Floats) -> StepFunctions:
    """Return the score at which each curve first reaches each recall.

    As in pycocotools, recall 0 is reached by a class's best detection, whether right or wrong.
    """
    lengths = counts.true_positives + 1
    starts = lengths.cumsum() - lengths
    true_positives = np.arange(len(counts.scores)) - starts.repeat(lengths)
    return StepFunctions.from_counts(lengths, true_positives, num_truth.ravel(), counts.scores)
