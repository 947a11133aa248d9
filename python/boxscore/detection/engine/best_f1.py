"""Ultralytics' precision and recall: those at the score where the mean F1 over classes peaks."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import IGNORED, TRUE_POSITIVE

_SCORE_THRESHOLDS = np.linspace(0, 1, 1000)
_SMOOTHING_WIDTH = 101
"""Mean F1 is averaged over this many neighboring thresholds before its peak is sought."""
_FAR_SCORE = 1e30
"""Stands for an infinite score, between which and the next no line could be drawn."""


class ScoredOutcomes(NamedTuple):
    """The true and false positives of each class at one IoU threshold, by falling score."""

    scores: Floats
    is_true_positive: Array
    detections: Array
    """The row of each in the input."""
    starts: Array
    """Class k has the entries `starts[k]:starts[k + 1]`."""

    def take(self, is_kept: Array) -> "ScoredOutcomes":
        """Return the entries that are flagged."""
        kept = np.flatnonzero(is_kept)
        columns = (column[kept] for column in self[:-1])
        return ScoredOutcomes._make([*columns, np.searchsorted(kept, self.starts)])


class AtBestF1(NamedTuple):
    """The figures of each class, which are NaN for one without objects."""

    precision: Floats
    recall: Floats


def scored_outcomes(evaluation: Evaluation) -> ScoredOutcomes:
    """Return an evaluation's outcomes at its first IoU threshold."""
    matches = evaluation.matches
    scores, detections = matches.ranked["score"], matches.ranked["detection"]
    status = matches.status(0, len(evaluation.inputs.detections.score)).take(detections)
    if not np.isfinite(scores).all():
        scores = np.nan_to_num(scores, nan=-_FAR_SCORE, posinf=_FAR_SCORE, neginf=-_FAR_SCORE)
    outcomes = ScoredOutcomes(scores, status == TRUE_POSITIVE, detections, matches.starts)
    is_counted = status != IGNORED
    return outcomes if is_counted.all() else outcomes.take(is_counted)


def at_best_f1(outcomes: ScoredOutcomes, object_counts: Array) -> AtBestF1:
    """Choose one score threshold for all classes, and rate each class there.

    Between two scores, precision and recall are interpolated linearly.
    """
    precision, recall = np.zeros((2, len(object_counts), len(_SCORE_THRESHOLDS)))
    for k, (start, end) in enumerate(pairwise(outcomes.starts.tolist())):
        if end > start and object_counts[k]:
            rising = -outcomes.scores[start:end]
            found = np.cumsum(outcomes.is_true_positive[start:end], dtype=np.float64)
            kept = np.arange(1.0, end - start + 1)
            precision[k] = np.interp(-_SCORE_THRESHOLDS, rising, found / kept, left=1)
            recall[k] = np.interp(-_SCORE_THRESHOLDS, rising, found / object_counts[k], left=0)

    has_objects = object_counts > 0
    f1 = 2 * precision * recall / (precision + recall + 1e-16)
    best = _smoothed(f1[has_objects].mean(axis=0)).argmax() if has_objects.any() else 0
    return AtBestF1(*np.where(has_objects, [precision[:, best], recall[:, best]], np.nan))


def _smoothed(values: Floats) -> Array:
    padded = np.pad(values, _SMOOTHING_WIDTH // 2, mode="edge")
    return np.convolve(padded, np.ones(_SMOOTHING_WIDTH) / _SMOOTHING_WIDTH, mode="valid")
