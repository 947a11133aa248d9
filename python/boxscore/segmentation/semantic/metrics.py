"""The formulas of semantic segmentation. A figure of 0 / 0 is NaN."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats


class ClassPixels(NamedTuple):
    """For each class, its pixels in both maps at once, in the truth and in the prediction."""

    intersection: Array
    truth: Array
    predicted: Array
    band_intersection: Array | None = None
    band_union: Array | None = None
    """If boundaries are scored, its pixels in both the true and the predicted band, and in any."""

    @classmethod
    def from_confusion(cls, confusion: Array) -> "ClassPixels":
        """Sum up a confusion matrix whose last column is for pixels predicted as ignored."""
        return cls(confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)[:-1])


def class_iou(pixels: ClassPixels) -> Floats:
    """Compute TP / (TP + FP + FN) for each class."""
    union = pixels.truth + pixels.predicted - pixels.intersection
    return _divide(pixels.intersection, union)


def class_accuracy(pixels: ClassPixels) -> Floats:
    """Compute TP / (TP + FN) for each class."""
    return _divide(pixels.intersection, pixels.truth)


def class_dice(pixels: ClassPixels) -> Floats:
    """Compute 2 TP / (2 TP + FP + FN) for each class."""
    return _divide(2 * pixels.intersection, pixels.truth + pixels.predicted)


def class_boundary_iou(pixels: ClassPixels) -> Floats | None:
    """Compute the IoU of the boundary bands of each class, if those were counted."""
    if pixels.band_intersection is None or pixels.band_union is None:
        return None
    return _divide(pixels.band_intersection, pixels.band_union)


def average_iou(iou: Floats, exclude: Sequence[int]) -> float:
    """Average the IoU of the classes that are neither excluded nor NaN.

    The sum is exact, since a plain one over thousands of classes is wrong in its last digits.
    """
    values = [
        value
        for class_id, value in enumerate(iou.tolist())
        if not math.isnan(value) and class_id not in exclude
    ]
    return math.fsum(values) / len(values) if values else math.nan


def summarize(pixels: ClassPixels, exclude: Sequence[int]) -> dict[str, float]:
    """Compute the summary figures. `exclude` applies to the means over classes."""
    iou = class_iou(pixels)
    total = pixels.truth.sum()
    metrics = {
        "mIoU": average_iou(iou, exclude),
        "mean_accuracy": _class_mean(class_accuracy(pixels), exclude),
        "mDice": _class_mean(class_dice(pixels), exclude),
        "pixel_accuracy": float(_divide(pixels.intersection.sum(), total)),
        "fwIoU": float(_divide(np.nansum(pixels.truth * iou), total)),
    }
    if (boundary_iou := class_boundary_iou(pixels)) is not None:
        metrics["boundary_mIoU"] = average_iou(boundary_iou, exclude)
    return metrics


def _class_mean(scores: Floats, exclude: Sequence[int]) -> float:
    """Average the scores of the classes that are neither excluded nor NaN."""
    included = np.delete(scores, exclude)
    return float(_divide(np.nansum(included), np.sum(~np.isnan(included))))


def _divide(part: Array | np.number, whole: Array | np.number) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.true_divide(part, whole)
