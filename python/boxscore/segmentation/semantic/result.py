"""The result of semantic segmentation."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.resampling.intervals import Intervals, Resampling
from boxscore.segmentation.semantic import bootstrap
from boxscore.segmentation.semantic.counts import PixelCounts
from boxscore.segmentation.semantic.labels import LabelRules
from boxscore.segmentation.semantic.metrics import (
    ClassPixels,
    average_iou,
    class_accuracy,
    class_dice,
    class_iou,
    summarize,
)


class MeanIoUResult(Result):
    """The figures of semantic segmentation. `float(result)` is the mIoU.

    Attributes:
        metrics: `mIoU`, `mean_accuracy`, `mDice`, `pixel_accuracy` and `fwIoU`.
        iou: The IoU of each class; NaN for one that is in neither the truth nor the predictions.
        per_class: A row for each class, with `id`, `name`, `IoU`, `accuracy`, `Dice`,
            `truth_pixels` and `predicted_pixels`.
        confusion_matrix: Pixels by true class (rows) and predicted class (columns), as int64.
        protocol: The options, the version, and the numbers of images and pixels.

    >>> import boxscore
    >>> result = boxscore.mean_iou([[0, 0, 0, 1]], [[0, 0, 1, 1]], num_classes=2)
    >>> result.metrics["pixel_accuracy"], result.per_class[1]["IoU"]
    (0.75, 0.5)
    """

    def __init__(self, counts: PixelCounts, rules: LabelRules) -> None:
        self._counts = counts
        self._rules = rules
        self._pixels = ClassPixels.from_confusion(counts.confusion)

    def __float__(self) -> float:
        return average_iou(class_iou(self._pixels), self._rules.exclude)

    # These are computed on demand, since a loop over single images may only want the mIoU.

    @cached_property
    def metrics(self) -> dict[str, float]:  # type: ignore[override]
        return summarize(self._pixels, self._rules.exclude)

    @cached_property
    def iou(self) -> Floats:
        return class_iou(self._pixels)

    @cached_property
    def confusion_matrix(self) -> Array:
        return self._counts.confusion[:, :-1].copy()

    @cached_property
    def per_class(self) -> Rows:  # type: ignore[override]
        classes = range(self._rules.num_classes)
        return Rows.from_columns(
            {
                "id": classes,
                "name": self._rules.class_names or [str(class_id) for class_id in classes],
                "IoU": class_iou(self._pixels),
                "accuracy": class_accuracy(self._pixels),
                "Dice": class_dice(self._pixels),
                "truth_pixels": self._pixels.truth,
                "predicted_pixels": self._pixels.predicted,
            }
        )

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
        """Convert the result to plain values, ready for `json.dump`.

        Returns:
            `format`, `metrics`, `per_class`, `protocol` and `confusion_matrix`, with None for NaN.

        >>> import boxscore
        >>> boxscore.mean_iou([[0, 1]], [[0, 0]], num_classes=2).to_dict()["confusion_matrix"]
        [[1, 1], [0, 0]]
        """
        return {**super().to_dict(), "confusion_matrix": self.confusion_matrix.tolist()}

    def intervals(self, resamples: int = 1000, seed: int = 0, level: float = 0.95) -> Intervals:
        """Bootstrap the images, for an interval around each of `metrics`."""
        resampling = Resampling.checked(resamples, seed, level)
        if (images := self._counts.images) < 2:
            raise InputError(f"intervals resample images, so they need at least two, got {images}")
        bootstrap.warn_of_rare_classes(self._counts, self._rules.exclude)
        samples = [
            summarize(ClassPixels(*sums), self._rules.exclude)
            for batch in bootstrap.resampled_counts(self._counts, resampling)
            for sums in batch.swapaxes(0, 1)
        ]
        intervals = {
            name: bootstrap.widened_interval(
                value, np.array([sample[name] for sample in samples]), resampling
            )
            for name, value in self.metrics.items()
        }
        return Intervals(intervals, resampling, "bootstrap over images, widened by its bias")

    def _tables(self) -> Sequence[Table]:
        rows = []
        for row in self.per_class:
            if row["truth_pixels"] == 0 and row["predicted_pixels"] == 0:
                continue
            name = f"{row['name']} (excluded)" if row["id"] in self._rules.exclude else row["name"]
            rows.append((name, row["IoU"], row["accuracy"], row["Dice"], row["truth_pixels"]))
        title = f"Semantic segmentation (images: {self._counts.images})"
        class_title = f"Classes present: {len(rows)} of {self._rules.num_classes}"
        return [
            Table(("metric", "value"), list(self.metrics.items()), title, digits=4),
            Table(("class", "IoU", "accuracy", "Dice", "pixels"), rows, class_title, digits=4),
        ]
