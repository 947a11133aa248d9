"""The result of panoptic segmentation."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array
from boxscore._utils.tables import Rows, Table
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.jackknife import Resampled
from boxscore.segmentation.inputs import as_map_pair
from boxscore.segmentation.panoptic.annotations import Image, PanopticFiles
from boxscore.segmentation.panoptic.images import match_image, scored_maps
from boxscore.segmentation.panoptic.matching import IOU_THRESHOLD
from boxscore.segmentation.panoptic.metrics import (
    FIGURES,
    CountCollector,
    SegmentCounts,
    category_groups,
    category_quality,
    count_confusions,
    figures_by_image,
    metric_name,
    sum_by_category,
    summarize,
)
from boxscore.segmentation.panoptic.records import Categories, read_segments
from boxscore.segmentation.panoptic.resampling import resample
from boxscore.segmentation.scored_images import (
    ScoredImages,
    ScoredMaps,
    SegmentationResult,
    describe_differing,
    describe_other_truth,
    raise_changed_maps,
    raise_no_maps,
)

if TYPE_CHECKING:
    from boxscore._utils.column_tables import ColumnTable
    from boxscore._utils.result_files import Contents, SavedResult

_ARRAYS = ("pred", "target", "pred_segments", "target_segments")


class PanopticResult(SegmentationResult):
    """The figures of panoptic segmentation. `float(result)` is the PQ.

    Attributes:
        metrics: `PQ`, `SQ` and `RQ`, and the same with `_things` and `_stuff`.
        per_class: A row for each category, with `id`, `name`, `isthing`, `PQ`, `SQ`, `RQ`, `tp`,
            `fp` and `fn`.
        confusion_matrix: Segments by true category (rows) and predicted category (columns), in the
            order of `per_class`. A last column holds the true segments that no prediction covers
            with an IoU above 0.5, and a last row the false positives that cover no true segment.
        protocol: The version, the IoU threshold, the numbers of images and categories, and for
            boundary PQ the `dilation_ratio`.

    >>> import boxscore
    >>> segments = [{"id": 1, "category_id": 17}]
    >>> result = boxscore.panoptic_quality(
    ...     [[1, 1, 1, 0]],
    ...     [[1, 1, 1, 1]],
    ...     pred_segments=segments,
    ...     target_segments=segments,
    ...     categories=[{"id": 17, "name": "cat", "isthing": 1}],
    ... )
    >>> result.metrics["SQ_things"], result.per_class[0]["tp"]
    (0.75, 1)
    """

    _kind = "panoptic"

    def __init__(
        self,
        counts: SegmentCounts,
        categories: Categories,
        images: ScoredImages,
        dilation_ratio: float | None,
        files: PanopticFiles | None,
    ) -> None:
        self._counts = counts
        self._categories = categories
        self._images = images
        self._dilation_ratio = dilation_ratio
        self._files = files
        self._is_thing = np.array([category.is_thing for category in categories.values()], bool)
        totals = sum_by_category(counts, len(categories))
        groups = category_groups(totals, self._is_thing)
        self.metrics = summarize(totals, self._is_thing)
        self.per_class = Rows.from_columns(
            {
                "id": list(categories),
                "name": [category.name for category in categories.values()],
                "isthing": self._is_thing,
                **category_quality(totals),
                "tp": totals.tp.astype(int),
                "fp": totals.fp.astype(int),
                "fn": totals.fn.astype(int),
            }
        )
        self.protocol = {
            "metric": "PQ",
            "version": __version__,
            "iou_threshold": IOU_THRESHOLD,
            **({} if dilation_ratio is None else {"dilation_ratio": dilation_ratio}),
            "images": len(images.ids),
            "categories": {group: int(is_member.sum()) for group, is_member in groups.items()},
        }

    def __float__(self) -> float:
        return self.metrics["PQ"]

    @cached_property
    def confusion_matrix(self) -> Array:
        return count_confusions(self._counts, len(self._categories))

    def image_table(self) -> "ColumnTable":
        """List the images in the order they were scored, with the figures that each has alone.

        Returns:
            The columns `image_id`, `file_name`, `PQ`, `SQ`, `RQ`, `tp`, `fp` and `fn`.
            `pandas.DataFrame` takes the table as it is.

        >>> import boxscore
        >>> segments = [[{"id": 1, "category_id": 17}]] * 2
        >>> result = boxscore.panoptic_quality(
        ...     [[[1, 1, 1, 0]], [[1, 0, 0, 0]]],
        ...     [[[1, 1, 1, 1]], [[1, 1, 1, 1]]],
        ...     pred_segments=segments,
        ...     target_segments=segments,
        ...     categories=[{"id": 17, "name": "cat", "isthing": 1}],
        ... )
        >>> result.image_table()["PQ"].tolist()
        [0.75, 0.0]
        """
        from boxscore._utils.column_tables import ColumnTable

        figures = figures_by_image(self._counts, len(self._images.ids), len(self._categories))
        return ColumnTable({**self._images.columns(), **figures})

    def _read_maps(self, image_ids: Sequence[Hashable], **arrays: Any) -> list[ScoredMaps]:
        """Read some images again: from their files, or from `arrays` that their ids index.

        Those are the arguments of `panoptic_quality`, apart from `categories`.
        """
        indices = self._images.indices_of(image_ids)
        if all(arrays.get(name) is not None for name in _ARRAYS):
            images = [self._image_in(arrays, image_id) for image_id in image_ids]
        elif self._files is not None:
            images = list(self._files.read_again(image_ids, self._categories))
        else:
            raise_no_maps(*_ARRAYS)
        scored = []
        for index, image in zip(indices, images, strict=True):
            matches = match_image(*image, self._dilation_ratio, use_threads=True).matches
            collector = CountCollector(self._categories)
            collector.add(matches)
            if not np.array_equal(collector.counts(), self._counts.of_images(np.array([index]))):
                raise_changed_maps(image.maps.target_name, image.maps.pred_name)
            scored.append(scored_maps(*image, matches, self._categories))
        return scored

    def _image_in(self, arrays: dict[str, Any], image_id: Hashable) -> Image:
        pred, target, predicted, true = (arrays[name][image_id] for name in _ARRAYS)
        return Image(
            as_map_pair(pred, target, f"pred[{image_id!r}]", f"target[{image_id!r}]"),
            read_segments(true, self._categories, "target_segments", is_truth=True),
            read_segments(predicted, self._categories, "pred_segments", is_truth=False),
        )

    def _objects_by_image(self) -> Array:
        is_true_thing = (self._counts.fp == 0) & self._is_thing[self._counts.category]
        return np.bincount(self._counts.image[is_true_thing], minlength=len(self._images.ids))

    def _resample(self, groups: ImageGroups) -> Resampled:
        labels = Rows({"id": row["id"], "name": row["name"]} for row in self.per_class)
        return resample(self._counts, labels, self._is_thing, groups)

    def _of_images(self, images: Array) -> "PanopticResult":
        counts, scored = self._counts.of_images(images), self._images.take(images.tolist())
        return PanopticResult(counts, self._categories, scored, self._dilation_ratio, self._files)

    def _mismatch(self, other: "PanopticResult") -> str | None:
        if differing := describe_differing(self.protocol, other.protocol, "dilation_ratio"):
            return differing
        if list(self._categories.items()) != list(other._categories.items()):
            return "the categories differ"
        if list(self._images.ids) != list(other._images.ids):
            return None  # The caller says how the images differ.
        return describe_other_truth(self._true_segments(), other._true_segments(), self._images.ids)

    def _true_segments(self) -> Array:
        counts = self._counts
        rows = np.column_stack([counts.image, counts.category, counts.true_area])[counts.fp == 0]
        return rows[np.lexsort(rows.T)]

    def _settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.protocol.items() if key != "categories"}

    def _contents(self) -> "Contents":
        from boxscore.segmentation.panoptic.saving import write_contents

        return write_contents(self._counts, self._categories, self._images, self._files)

    @classmethod
    def _from_saved(cls, saved: "SavedResult") -> "PanopticResult":
        from boxscore.segmentation.panoptic.saving import read_contents

        return cls(*read_contents(saved))

    def _tables(self) -> Sequence[Table]:
        group_rows = []
        for group, size in self.protocol["categories"].items():
            means = [self.metrics[metric_name(figure, group)] for figure in FIGURES]
            group_rows.append((group, *means, size))
        columns = (*FIGURES, "tp", "fp", "fn")
        category_rows = [
            (row["name"], *(row[column] for column in columns))
            for row in self.per_class
            if not np.isnan(row["PQ"])
        ]
        kind = "Panoptic" if self._dilation_ratio is None else "Boundary panoptic"
        title = f"{kind} quality (images: {self.protocol['images']})"
        return [
            Table(("group", *FIGURES, "categories"), group_rows, title, digits=4),
            Table(("category", *columns), category_rows, digits=4),
        ]
