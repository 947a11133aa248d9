"""Ultralytics' precision and recall: those at the score where the mean F1 over classes peaks."""

from typing import NamedTuple

import numpy as np

from boxscore._core import matching as core
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.engine.matching import Matches

_SCORE_THRESHOLDS = np.linspace(0, 1, 1000)
_SMOOTHING_WIDTH = 101
"""Mean F1 is averaged over this many neighboring thresholds before its peak is sought."""


class AtBestF1(NamedTuple):
    """The figures of each class, which are NaN for one without objects."""

    precision: Floats
    recall: Floats


def at_best_f1(matches: Matches, object_counts: Array, is_kept: Array | None = None) -> AtBestF1:
    """Choose one score threshold for all classes, and rate each there, at the first IoU threshold.

    Between two scores, precision and recall are interpolated linearly.

    Args:
        matches: The detections and their outcomes.
        object_counts: The number of objects in each class.
        is_kept: Whether each of `matches.ranked` counts. By default all do.
    """
    falling = _SCORE_THRESHOLDS[::-1].tolist()
    precision, true_positives = (
        curves.reshape(-1, len(falling))[:, ::-1]
        for curves in core.sample_score_curves(matches, falling, is_kept)
    )
    recall = true_positives / np.maximum(object_counts, 1)[:, None]

    has_objects = object_counts > 0
    f1 = 2 * precision * recall / (precision + recall + 1e-16)
    best = _smoothed(f1[has_objects].mean(axis=0)).argmax() if has_objects.any() else 0
    return AtBestF1(*np.where(has_objects, [precision[:, best], recall[:, best]], np.nan))


def _smoothed(values: Floats) -> Array:
    padded = np.pad(values, _SMOOTHING_WIDTH // 2, mode="edge")
    return np.convolve(padded, np.ones(_SMOOTHING_WIDTH) / _SMOOTHING_WIDTH, mode="valid")
