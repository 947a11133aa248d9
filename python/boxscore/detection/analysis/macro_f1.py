"""Precision and recall at the one score threshold that gives the best mean F1 over classes."""

from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.analysis.thresholds import count_at_least

_ROUNDING = 1e-12
"""Sums of F1 that differ by less than this are tied."""


class PrecisionRecall(NamedTuple):
    """The precision and recall of each class. Both are NaN for a class without objects."""

    precision: Floats
    recall: Floats


def at_best_macro_f1(
    scores: Floats, classes: Array, is_true_positive: Array, object_counts: Array
) -> PrecisionRecall:
    """Choose the lowest score threshold with the best mean F1, and rate each class there.

    Args:
        scores, classes, is_true_positive: An entry for each detection.
        object_counts: The number of objects of each class.
    """
    # F1 rises only at a true positive, so no other score need be tried.
    thresholds = np.append(np.unique(scores[is_true_positive]), np.inf)
    summed_f1 = np.zeros(len(thresholds))
    for class_index in np.flatnonzero(object_counts):
        is_of_class = classes == class_index
        kept = count_at_least(scores[is_of_class], thresholds)
        true_positives = count_at_least(scores[is_of_class & is_true_positive], thresholds)
        summed_f1 += 2 * true_positives / (kept + object_counts[class_index])

    is_kept = scores >= thresholds[np.argmax(summed_f1 >= summed_f1.max() - _ROUNDING)]
    kept = np.bincount(classes[is_kept], minlength=len(object_counts))
    true_positives = np.bincount(classes[is_kept & is_true_positive], minlength=len(object_counts))
    return PrecisionRecall(
        np.where(object_counts > 0, true_positives / np.maximum(kept, 1), np.nan),
        true_positives / np.where(object_counts > 0, object_counts, np.nan),
    )
