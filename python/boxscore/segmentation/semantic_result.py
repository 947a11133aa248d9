"""What the pixel counts of semantic segmentation mean."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import __version__
from boxscore._core.segmentation import PixelCounts
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.results import Result
from boxscore._utils.tables import Table
from boxscore.resampling.intervals import Intervals, Resampling
from boxscore.segmentation.labels import LabelRules
from boxscore.segmentation.semantic_bootstrap import (
    resampled_counts,
    warn_of_rare_classes,
    widened_interval,
)
from boxscore.segmentation.semantic_slips import warn_if_shifted


class MeanIoUResult(Result):
    """The figures of semantic segmentation. `float(result)` is the mIoU."""

    def __init__(self, counts: PixelCounts, rules: LabelRules) -> None:
        self._counts, self._rules = counts, rules
        # On a small image, numpy would take longer over this mean than the core does to count.
        self._mean = counts.mean_iou(rules.exclude)
        if self._mean < 0.15:
            warn_if_shifted(counts)

    def __float__(self) -> float:
        return self._mean

    @cached_property
    def metrics(self) -> dict[str, float]:  # type: ignore[override]
        figures = self._pixels.summary(self._rules.exclude)
        return {name: float(value) for name, value in figures.items()} | {"mIoU": float(self)}

    @cached_property
    def _pixels(self) -> "_ClassPixels":
        confusion = self._counts.confusion()
        return _ClassPixels(confusion.diagonal().copy(), confusion.sum(1), confusion.sum(0)[:-1])

    @cached_property
    def iou(self) -> Floats:
        """The IoU of each class; NaN for one on neither side."""
        return self._pixels.iou()

    @cached_property
    def confusion_matrix(self) -> Array:
        """Pixels by true class (rows) and predicted class (columns), as int64."""
        return self._counts.confusion()[:, :-1].copy()

    @cached_property
    def per_class(self) -> list[dict[str, Any]]:  # type: ignore[override]
        classes = range(self._rules.num_classes)
        columns = {
            "id": classes,
            "name": self._rules.class_names or map(str, classes),
            "IoU": self.iou.tolist(),
            "accuracy": self._pixels.accuracy().tolist(),
            "Dice": self._pixels.dice().tolist(),
            "truth_pixels": self._pixels.truth.tolist(),
            "predicted_pixels": self._pixels.predicted.tolist(),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    @cached_property
    def protocol(self) -> dict[str, Any]:  # type: ignore[override]
        counted = int(self._pixels.truth.sum())
        return {
            "metric": "mIoU",
            "version": __version__,
            **self._rules.settings(),
            "images": self._counts.images,
            "pixels": counted,
            "ignored_pixels": self._counts.pixels - counted,
        }

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "confusion_matrix": self.confusion_matrix.tolist()}

    def intervals(self, resamples: int = 1000, seed: int = 0, level: float = 0.95) -> Intervals:
        """Bootstrap the images, for an interval around each of `metrics`."""
        resampling = Resampling.checked(resamples, seed, level)
        if (images := self._counts.images) < 2:
            raise InputError(f"intervals resample images, so they need at least two, got {images}")
        warn_of_rare_classes(self._counts, self._rules.exclude)
        batches = [
            _ClassPixels(*sums).summary(self._rules.exclude)
            for sums in resampled_counts(self._counts, resampling)
        ]
        intervals = {
            name: widened_interval(value, np.hstack([batch[name] for batch in batches]), resampling)
            for name, value in self.metrics.items()
        }
        return Intervals(intervals, resampling, "bootstrap over images, widened by its bias")

    def _tables(self) -> Sequence[Table]:
        rows = [
            (
                row["name"] + (" (excluded)" if row["id"] in self._rules.exclude else ""),
                *(row[column] for column in ("IoU", "accuracy", "Dice", "truth_pixels")),
            )
            for row in self.per_class
            if row["truth_pixels"] or row["predicted_pixels"]
        ]
        title = f"Semantic segmentation (images: {self._counts.images})"
        present = f"Classes present: {len(rows)} of {self._rules.num_classes}"
        return [
            Table(("metric", "value"), list(self.metrics.items()), title, digits=4),
            Table(("class", "IoU", "accuracy", "Dice", "pixels"), rows, present, digits=4),
        ]


class _ClassPixels(NamedTuple):
    """Each class's pixels in both maps, in the truth and in the prediction; classes come last."""

    both: Array
    truth: Array
    predicted: Array

    def iou(self) -> Floats:
        return _ratio(self.both, self.truth + self.predicted - self.both)

    def accuracy(self) -> Floats:
        return _ratio(self.both, self.truth)

    def dice(self) -> Floats:
        return _ratio(2 * self.both, self.truth + self.predicted)

    def summary(self, exclude: Sequence[int]) -> dict[str, Floats]:
        iou, pixels = self.iou(), self.truth.sum(-1)
        return {
            "mIoU": _class_mean(iou, exclude),
            "mean_accuracy": _class_mean(self.accuracy(), exclude),
            "mDice": _class_mean(self.dice(), exclude),
            "pixel_accuracy": _ratio(self.both.sum(-1), pixels),
            "fwIoU": _ratio(np.nansum(self.truth * iou, -1), pixels),
        }


def _class_mean(scores: Floats, exclude: Sequence[int]) -> Floats:
    """The mean over the classes that are neither excluded nor NaN."""
    kept = np.delete(scores, exclude, -1) if exclude else scores
    return _ratio(np.fmax(kept, 0.0).sum(-1), (kept >= 0).sum(-1))


def _ratio(part: Array, whole: Array) -> Floats:
    with np.errstate(invalid="ignore"):  # an undefined figure is 0 / 0
        return part / whole
