"""What the pixel counts of semantic segmentation mean."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._core import __version__
from boxscore._results import Result
from boxscore._tables import Table
from boxscore.errors import InputError
from boxscore.intervals import Intervals, Resampling
from boxscore.segmentation.labels import LabelRules
from boxscore.segmentation.semantic_bootstrap import resampled_counts, widened_interval
from boxscore.segmentation.semantic_counts import PixelCounts

METRICS = ("mIoU", "mean_accuracy", "mDice", "pixel_accuracy", "fwIoU")


class MeanIoUResult(Result):
    """The figures of semantic segmentation. `float(result)` is the mIoU."""

    iou: Floats
    """The IoU of each class; NaN for one on neither side."""

    def __init__(self, counts: PixelCounts, rules: LabelRules) -> None:
        self._counts, self._rules = counts, rules
        scores, summary = _score(*counts.by_class(), rules.exclude)
        self.iou, self._accuracy, self._dice = scores[0], scores[1], scores[2]
        self.metrics = dict(zip(METRICS, summary.tolist(), strict=True))

    def __float__(self) -> float:
        return self.metrics["mIoU"]

    @cached_property
    def confusion_matrix(self) -> Array:
        """Pixels by true class (rows) and predicted class (columns), as int64."""
        return self._counts.confusion[:, :-1].copy()

    @cached_property
    def per_class(self) -> list[dict[str, Any]]:  # type: ignore[override]
        classes = range(self._rules.num_classes)
        _, truth, predicted = self._counts.by_class()
        columns = {
            "id": classes,
            "name": self._rules.class_names or map(str, classes),
            "IoU": self.iou.tolist(),
            "accuracy": self._accuracy.tolist(),
            "Dice": self._dice.tolist(),
            "truth_pixels": truth.tolist(),
            "predicted_pixels": predicted.tolist(),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    @cached_property
    def protocol(self) -> dict[str, Any]:  # type: ignore[override]
        return {
            "metric": "mean_iou",
            "version": __version__,
            **self._rules.settings(),
            "images": self._counts.images,
            "pixels": int(self._counts.confusion.sum()),
            "ignored_pixels": self._counts.ignored_pixels,
        }

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "confusion_matrix": self.confusion_matrix.tolist()}

    def intervals(self, resamples: int = 1000, seed: int = 0, level: float = 0.95) -> Intervals:
        """Bootstrap the images, for an interval around each of `metrics`."""
        resampling = Resampling.checked(resamples, seed, level)
        if (images := self._counts.images) < 2:
            raise InputError(f"intervals resample images, so they need at least two, got {images}")
        batches = resampled_counts(self._counts, resampling)
        exclude = self._rules.exclude
        samples = np.hstack(
            [_score(both, true, guess, exclude)[1] for both, true, guess in batches]
        )
        intervals = {
            name: widened_interval(self.metrics[name], values, resampling)
            for name, values in zip(METRICS, samples, strict=True)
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


def _score(both: Array, truth: Array, predicted: Array, exclude: list[int]) -> tuple[Array, Array]:
    """From pixels by class, on the last axis: IoU, accuracy and Dice by class, and the METRICS."""
    size = truth + predicted
    wholes = np.array([size - both, truth, size / 2])
    with np.errstate(invalid="ignore"):  # an undefined figure is 0 / 0
        scores = both / wholes
        known = np.fmax(scores, 0.0)
        weighted = np.array([both, truth * known[0]]).sum(-1) / truth.sum(-1)
        if exclude:
            known[..., exclude] = wholes[..., exclude] = 0
        means = known.sum(-1) / np.sign(wholes).sum(-1)
    return scores, np.concatenate([means, weighted])
