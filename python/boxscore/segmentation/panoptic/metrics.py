"""The formulas of panoptic quality, as in Kirillov et al. (2019)."""

import math
from collections.abc import Sequence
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
    iou: Floats
    """0 unless the entry is a true positive."""


class CategoryTotals(NamedTuple):
    """For each category, the sums of `SegmentCounts`."""

    tp: Array
    fp: Array
    fn: Array
    iou: Floats


def collect_counts(images: Sequence[ImageMatches], categories: Categories) -> SegmentCounts:
    """Put the matches of all images into columns."""
    position = {category_id: index for index, category_id in enumerate(categories)}
    rows = []
    for image, matches in enumerate(images):
        rows += [(image, position[i], 1, 0, 0, iou) for i, iou in matches.true_positives]
        rows += [(image, position[i], 0, 1, 0, 0.0) for i in matches.false_positives]
        rows += [(image, position[i], 0, 0, 1, 0.0) for i in matches.false_negatives]
    table = np.array(rows, np.float64).reshape(-1, len(SegmentCounts._fields))
    image_of, category, tp, fp, fn = table[:, :-1].T.astype(np.int64)
    return SegmentCounts(image_of, category, tp, fp, fn, iou=table[:, -1])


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
