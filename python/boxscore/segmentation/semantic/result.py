"""The result of semantic segmentation."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.tables import Rows, Table
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.jackknife import Resampled
from boxscore.segmentation.inputs import as_map_pair
from boxscore.segmentation.scored_images import (
    ScoredImages,
    ScoredMaps,
    SegmentationResult,
    describe_differing,
    describe_other_truth,
    raise_no_maps,
)
from boxscore.segmentation.semantic.counts import PixelCounts
from boxscore.segmentation.semantic.images import figures_by_image, scored_maps
from boxscore.segmentation.semantic.labels import LabelRules
from boxscore.segmentation.semantic.metrics import (
    average_iou,
    class_accuracy,
    class_boundary_iou,
    class_dice,
    class_iou,
    summarize,
)
from boxscore.segmentation.semantic.pixels import Folders
from boxscore.segmentation.semantic.resampling import resample

if TYPE_CHECKING:
    from boxscore._utils.column_tables import ColumnTable
    from boxscore._utils.result_files import Contents, SavedResult


class MeanIoUResult(SegmentationResult):
    """The figures of semantic segmentation. `float(result)` is the mIoU.

    Attributes:
        metrics: `mIoU`, `mean_accuracy`, `mDice`, `pixel_accuracy` and `fwIoU`; and
            `boundary_mIoU` if boundaries were scored.
        iou: The IoU of each class; NaN for one that is in neither the truth nor the predictions.
        per_class: A row for each class, with `id`, `name`, `IoU`, `accuracy`, `Dice`,
            `truth_pixels` and `predicted_pixels`; and `boundary_IoU` if boundaries were scored.
        confusion_matrix: Pixels by true class (rows) and predicted class (columns), as int64.
            A slice has none, since the matrix is not kept for each image.
        protocol: The options, the version, and the numbers of images and pixels.

    >>> import boxscore
    >>> result = boxscore.mean_iou([[0, 0, 0, 1]], [[0, 0, 1, 1]], num_classes=2)
    >>> result.metrics["pixel_accuracy"], result.per_class[1]["IoU"]
    (0.75, 0.5)
    """

    _kind = "mIoU"
    _count_names = ("images", "pixels")

    def __init__(
        self,
        counts: PixelCounts,
        rules: LabelRules,
        images: ScoredImages | None = None,
        files: Folders | None = None,
    ) -> None:
        self._counts = counts
        self._rules = rules
        self._images = images or ScoredImages(range(counts.images))
        self._files = files
        self._pixels = counts.by_class()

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
        if not self._counts.has_confusion:
            raise InputError("a slice has no confusion matrix; score its images alone to get one")
        return self._counts.confusion[:, :-1].copy()

    @cached_property
    def per_class(self) -> Rows:
        classes = range(self._rules.num_classes)
        boundary_iou = class_boundary_iou(self._pixels)
        return Rows.from_columns(
            {
                "id": classes,
                "name": self._rules.class_names or [str(class_id) for class_id in classes],
                "IoU": class_iou(self._pixels),
                "accuracy": class_accuracy(self._pixels),
                "Dice": class_dice(self._pixels),
                **({} if boundary_iou is None else {"boundary_IoU": boundary_iou}),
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
            **(self._files.settings() if self._files else {}),
        }

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values, ready for `json.dump`.

        Returns:
            `format`, `metrics`, `per_class`, `protocol` and `confusion_matrix`, with None for NaN.

        >>> import boxscore
        >>> boxscore.mean_iou([[0, 1]], [[0, 0]], num_classes=2).to_dict()["confusion_matrix"]
        [[1, 1], [0, 0]]
        """
        matrix = self.confusion_matrix.tolist() if self._counts.has_confusion else None
        return {**super().to_dict(), "confusion_matrix": matrix}

    def image_table(self) -> "ColumnTable":
        """List the images in the order they were scored, with the figures that each has alone.

        Returns:
            The columns `image_id`, `file_name`, `mIoU`, `pixel_accuracy`, `classes` (those that
            the mean is over), `pixels` (those not ignored) and `wrong_pixels`; and `boundary_mIoU`
            if boundaries were scored. `pandas.DataFrame` takes the table as it is.

        >>> import boxscore
        >>> result = boxscore.mean_iou([[[0, 1]], [[0, 0]]], [[[0, 1]], [[0, 1]]], num_classes=2)
        >>> result.image_table()["mIoU"].tolist()
        [1.0, 0.25]
        """
        from boxscore._utils.column_tables import ColumnTable

        counts = self._counts
        figures = figures_by_image(counts.by_image(), counts.images, self._rules.exclude)
        return ColumnTable({**self._images.columns(), **figures})

    def _read_maps(
        self, image_ids: Iterable[Hashable], *, pred: Any = None, target: Any = None
    ) -> list[ScoredMaps]:
        """Read some images again: from their files, or from maps that their ids index."""
        by_image = self._counts.by_image()
        scored = []
        for index in self._images.indices_of(image_ids):
            if pred is not None and target is not None:
                i = self._images.ids[index]
                maps = as_map_pair(pred[i], target[i], f"pred[{i!r}]", f"target[{i!r}]")
            elif self._files is not None:
                maps = self._files.read(index, self._rules).maps
            else:
                raise_no_maps("pred", "target")
            scored.append(scored_maps(maps, self._rules, by_image.of_images(np.array([index]))))
        return scored

    def _resample(self, groups: ImageGroups) -> Resampled:
        labels = Rows({"id": row["id"], "name": row["name"]} for row in self.per_class)
        return resample(self._counts.by_image(), labels, self._rules.exclude, groups)

    def _of_images(self, images: Array) -> "MeanIoUResult":
        indices = images.tolist()
        by_image = self._counts.by_image().of_images(images)
        image_pixels = [self._counts.image_pixels[index] for index in indices]
        counts = PixelCounts.from_images(self._rules.num_classes, by_image, image_pixels, None)
        files = self._files.take(indices) if self._files else None
        return MeanIoUResult(counts, self._rules, self._images.take(indices), files)

    def _mismatch(self, other: "MeanIoUResult") -> str | None:
        # A class without pixels changes no figure, so `num_classes` may differ.
        options = "ignore_index", "exclude", "dilation_ratio"
        if differing := describe_differing(self.protocol, other.protocol, *options):
            return differing
        names = zip(self._rules.class_names or (), other._rules.class_names or (), strict=False)
        for class_id, (name, other_name) in enumerate(names):
            if name != other_name:
                return f"class {class_id} is {name!r} in one and {other_name!r} in the other"
        if list(self._images.ids) != list(other._images.ids):
            return None  # The caller says how the images differ.
        return describe_other_truth(self._true_pixels(), other._true_pixels(), self._images.ids)

    def _true_pixels(self) -> Array:
        counts = self._counts.by_image()
        return np.column_stack([counts.image, counts.class_id, counts.truth])[counts.truth > 0]

    def _settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.protocol.items() if key != "remap_pred"}

    def _contents(self) -> "Contents":
        from boxscore.segmentation.semantic.saving import write_contents

        return write_contents(self._counts, self._rules, self._images, self._files)

    @classmethod
    def _from_saved(cls, saved: "SavedResult") -> "MeanIoUResult":
        from boxscore.segmentation.semantic.saving import read_contents

        return cls(*read_contents(saved))

    def _tables(self) -> Sequence[Table]:
        figures = ["IoU", "accuracy", "Dice"] + ["boundary_IoU"] * self._counts.has_bands
        rows = []
        for row in self.per_class:
            if row["truth_pixels"] == 0 and row["predicted_pixels"] == 0:
                continue
            name = f"{row['name']} (excluded)" if row["id"] in self._rules.exclude else row["name"]
            rows.append((name, *(row[figure] for figure in figures), row["truth_pixels"]))
        title = f"Semantic segmentation (images: {self._counts.images})"
        class_title = f"Classes present: {len(rows)} of {self._rules.num_classes}"
        return [
            Table(("metric", "value"), list(self.metrics.items()), title, digits=4),
            Table(("class", *figures, "pixels"), rows, class_title, digits=4),
        ]
