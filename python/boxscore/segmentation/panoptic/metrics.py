"""The formulas of panoptic quality, as in Kirillov et al. (2019)."""

import math
from array import array
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.segmentation.panoptic.matching import ImageMatches
from boxscore.segmentation.panoptic.records import Categories

FIGURES = ("PQ", "SQ", "RQ")


class SegmentCounts(NamedTuple):
    """Columns with an entry for each true positive, false positive and false negative."""

    image: Array
    category: Array
    """The position of the category among all categories."""
    tp: Array
    fp: Array
    fn: Array
    confused_with: Array
    """For an error that only the categories caused, the position of the other one; or else -1."""
    true_area: Array
    """The pixels of the true segment, or 0 for a false positive."""
    iou: Floats
    """0 unless the entry is a true positive."""

    def of_images(self, images: Array) -> "SegmentCounts":
        """Return the entries of the images with these rising indices, numbered anew from 0."""
        is_kept = np.isin(self.image, images)
        kept = SegmentCounts._make(column[is_kept] for column in self)
        return kept._replace(image=np.searchsorted(images, kept.image))


class CategoryTotals(NamedTuple):
    """For each category, the sums of `SegmentCounts`."""

    tp: Array
    fp: Array
    fn: Array
    iou: Floats


class CountCollector:
    """Puts the matches of one image after another into columns, which take less memory."""

    def __init__(self, categories: Categories) -> None:
        self._position = {category_id: index for index, category_id in enumerate(categories)}
        self._images = 0
        self._integers = array("q")  # For each entry, the fields of `SegmentCounts` before `iou`.
        self._ious = array("d")

    def add(self, matches: ImageMatches) -> None:
        """Append the entries of the next image."""
        image, position = self._images, self._position
        predicted_as = {pair.true_id: position[pair.pred_category] for pair in matches.confusions}
        true_as = {pair.pred_id: position[pair.true_category] for pair in matches.confusions}
        integers: list[int] = []
        for pair in matches.true_positives:
            area = matches.true_areas[pair.true_id]
            integers += image, position[pair.true_category], 1, 0, 0, -1, area
        for pred_id, segment in matches.false_positives.items():
            integers += image, position[segment.category_id], 0, 1, 0, true_as.get(pred_id, -1), 0
        for true_id, segment in matches.false_negatives.items():
            other, area = predicted_as.get(true_id, -1), matches.true_areas.get(true_id, 0)
            integers += image, position[segment.category_id], 0, 0, 1, other, area
        errors = len(matches.false_positives) + len(matches.false_negatives)
        self._integers.fromlist(integers)
        self._ious.fromlist([pair.iou for pair in matches.true_positives] + [0.0] * errors)
        self._images += 1

    def counts(self) -> SegmentCounts:
        """Return the columns. They share this object's memory, so no image can be added later."""
        integers = np.asarray(self._integers).view(np.int64)
        table = integers.reshape(-1, len(SegmentCounts._fields) - 1)
        return SegmentCounts._make([*table.T, np.asarray(self._ious)])


def count_confusions(counts: SegmentCounts, num_categories: int) -> Array:
    """Count segments by true and predicted category. The last row and column stand for none."""
    matrix = np.zeros((num_categories + 1, num_categories + 1), np.int64)
    predicted = np.where(counts.tp > 0, counts.category, counts.confused_with)
    is_true = counts.fp == 0
    np.add.at(matrix, (counts.category[is_true], predicted[is_true]), 1)
    np.add.at(matrix[-1], counts.category[~is_true & (counts.confused_with < 0)], 1)
    return matrix


def sum_by_category(counts: SegmentCounts, num_categories: int) -> CategoryTotals:
    """Add up the counts of all images."""
    columns = counts.tp, counts.fp, counts.fn, counts.iou
    sums = [np.bincount(counts.category, column, num_categories) for column in columns]
    return CategoryTotals._make(sums)


def category_quality(totals: CategoryTotals) -> dict[str, Floats]:
    """Compute the PQ, SQ and RQ of each category. They are NaN for one without any count."""
    segments = totals.tp + totals.fp / 2 + totals.fn / 2
    is_counted = segments > 0
    segments = np.where(is_counted, segments, np.nan)
    return {
        "PQ": totals.iou / segments,
        "SQ": np.where(is_counted, totals.iou / np.maximum(totals.tp, 1), np.nan),
        "RQ": totals.tp / segments,
    }


def figures_by_image(counts: SegmentCounts, images: int, num_categories: int) -> dict[str, Array]:
    """Compute the figures that each image would have alone, and count its matches and errors."""
    # Each category of each image is scored as a category of its own.
    cells, cell_of = np.unique(counts.image * num_categories + counts.category, return_inverse=True)
    quality = category_quality(sum_by_category(counts._replace(category=cell_of), len(cells)))
    image_of = cells // max(num_categories, 1)
    categories = np.bincount(image_of, minlength=images)
    with np.errstate(invalid="ignore"):
        means = {
            name: np.bincount(image_of, quality[name], images) / categories for name in FIGURES
        }
    flags = {"tp": counts.tp, "fp": counts.fp, "fn": counts.fn}
    sums = {name: np.bincount(counts.image[f > 0], minlength=images) for name, f in flags.items()}
    return {**means, **sums}


def category_groups(totals: CategoryTotals, is_thing: Array) -> dict[str, Array]:
    """Flag the categories that each mean is over: those of its group that have any count."""
    is_counted = totals.tp + totals.fp + totals.fn > 0
    return {"all": is_counted, "things": is_counted & is_thing, "stuff": is_counted & ~is_thing}


def summarize(totals: CategoryTotals, is_thing: Array) -> dict[str, float]:
    """Average PQ, SQ and RQ over all categories, over things and over stuff."""
    return average_quality(category_quality(totals), category_groups(totals, is_thing))


def average_quality(quality: dict[str, Floats], groups: dict[str, Array]) -> dict[str, float]:
    """Average each figure of `category_quality` over each of the `category_groups`."""
    metrics = {}
    for group, is_member in groups.items():
        for figure in FIGURES:
            values = quality[figure][is_member].tolist()  # Summed in order, as in panopticapi.
            metrics[metric_name(figure, group)] = sum(values) / len(values) if values else math.nan
    return metrics


def metric_name(figure: str, group: str) -> str:
    """Return the key of a mean in `metrics`, such as "PQ" or "SQ_things"."""
    return figure if group == "all" else f"{figure}_{group}"
