"""The result of panoptic segmentation."""

from collections.abc import Sequence

import numpy as np

from boxscore._core import __version__
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels
from boxscore.resampling.intervals import Intervals, Resampling
from boxscore.resampling.jackknife import jackknife_intervals
from boxscore.segmentation.panoptic.matching import IOU_THRESHOLD
from boxscore.segmentation.panoptic.metrics import (
    FIGURES,
    SegmentCounts,
    category_groups,
    category_quality,
    metric_name,
    sum_by_category,
    summarize,
)
from boxscore.segmentation.panoptic.records import Categories
from boxscore.segmentation.panoptic.resampling import resample
from boxscore.segmentation.scored_images import ScoredImages


class PanopticResult(Result):
    """The figures of panoptic segmentation. `float(result)` is the PQ.

    Attributes:
        metrics: `PQ`, `SQ` and `RQ`, and the same with `_things` and `_stuff`.
        per_class: A row for each category, with `id`, `name`, `isthing`, `PQ`, `SQ`, `RQ`, `tp`,
            `fp` and `fn`.
        protocol: The version, the IoU threshold, and the numbers of images and categories.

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

    def __init__(self, counts: SegmentCounts, categories: Categories, images: ScoredImages) -> None:
        self._counts = counts
        self._images = images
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
            "images": len(images.ids),
            "categories": {group: int(is_member.sum()) for group, is_member in groups.items()},
        }

    def __float__(self) -> float:
        return self.metrics["PQ"]

    def intervals(
        self,
        resamples: int = DEFAULT_GROUPS,
        seed: int = 0,
        level: float = 0.95,
        *,
        groups: str | GroupLabels | None = None,
    ) -> Intervals:
        """Compute a confidence interval for each of `metrics` and each category's PQ.

        An interval is for the mean figure over test sets of this size, and comes from leaving out
        groups of images.

        Args:
            resamples: The most groups to deal the images into.
            seed: Chooses the deal.
            level: The confidence level.
            groups: Which images depend on each other, as the frames of one video do, and so are
                left out together. It is a label for each image in the order they were scored.
                For files it may also be a field of the truth's `images` records, or a mapping from
                image id to label.

        Returns:
            The intervals. One that the data cannot support is NaN, and `reasons` says why.

        Raises:
            InputError: If an option is out of range, or an image has no label in `groups`.

        >>> import boxscore
        >>> segments = [[{"id": 1, "category_id": 17}]] * 20
        >>> result = boxscore.panoptic_quality(
        ...     [[[1, 1, 1, 1]]] * 10 + [[[1, 1, 1, 0]]] * 10,
        ...     [[[1, 1, 1, 1]]] * 20,
        ...     pred_segments=segments,
        ...     target_segments=segments,
        ...     categories=[{"id": 17, "name": "cat", "isthing": 1}],
        ... )
        >>> estimate, low, high = result.intervals()["PQ"]
        >>> estimate, low < estimate < high
        (0.875, True)
        """
        options = Resampling.checked(resamples, seed, level)
        image_groups = self._images.deal(groups, options)
        labels = Rows({"id": row["id"], "name": row["name"]} for row in self.per_class)
        resampled = resample(self._counts, labels, self._is_thing, image_groups)
        return jackknife_intervals(resampled, options, Intervals)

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
        title = f"Panoptic quality (images: {self.protocol['images']})"
        return [
            Table(("group", *FIGURES, "categories"), group_rows, title, digits=4),
            Table(("category", *columns), category_rows, digits=4),
        ]
