"""The result of semantic segmentation."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from boxscore._core import __version__
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels
from boxscore.resampling.intervals import Intervals, Resampling
from boxscore.resampling.jackknife import jackknife_intervals
from boxscore.segmentation.scored_images import ScoredImages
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
from boxscore.segmentation.semantic.resampling import resample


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

    def __init__(
        self, counts: PixelCounts, rules: LabelRules, images: ScoredImages | None = None
    ) -> None:
        self._counts = counts
        self._images = images or ScoredImages(range(counts.images))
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
    def per_class(self) -> Rows:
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

    def intervals(
        self,
        resamples: int = DEFAULT_GROUPS,
        seed: int = 0,
        level: float = 0.95,
        *,
        groups: str | GroupLabels | None = None,
    ) -> Intervals:
        """Compute a confidence interval for each of `metrics` and each class's IoU.

        An interval is for the mean figure over test sets of this size, and comes from leaving out
        groups of images.

        Args:
            resamples: The most groups to deal the images into.
            seed: Chooses the deal.
            level: The confidence level.
            groups: Which images depend on each other, as the frames of one video do, and so are
                left out together. It is a label for each image in the order they were scored.
                For folders it may also be "folder", for each true file's subfolder, or a mapping
                from the true files' paths within their folder to labels.

        Returns:
            The intervals. One that the data cannot support is NaN, and `reasons` says why.

        Raises:
            InputError: If an option is out of range, or an image has no label in `groups`.

        >>> import boxscore
        >>> target = [[[0, 0, 1, 1]]] * 20
        >>> pred = [[[0, 0, 1, 1]]] * 10 + [[[0, 0, 0, 1]]] * 10
        >>> estimate, low, high = boxscore.mean_iou(pred, target, num_classes=2).intervals()["mIoU"]
        >>> round(estimate, 3), low < estimate < high
        (0.775, True)
        """
        options = Resampling.checked(resamples, seed, level)
        image_groups = self._images.deal(groups, options)
        labels = Rows({"id": row["id"], "name": row["name"]} for row in self.per_class)
        resampled = resample(self._counts.by_image(), labels, self._rules.exclude, image_groups)
        return jackknife_intervals(resampled, options, Intervals)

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
