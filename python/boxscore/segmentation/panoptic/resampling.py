"""Recompute the figures of panoptic quality without each group of images."""

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.tables import Rows
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.jackknife import Replicates, Resampled
from boxscore.segmentation.panoptic.metrics import (
    FIGURES,
    CategoryTotals,
    SegmentCounts,
    category_groups,
    category_quality,
    metric_name,
    sum_by_category,
    summarize,
)
from boxscore.segmentation.scored_images import MIN_SUPPORT


def resample(
    counts: SegmentCounts, class_labels: Rows, is_thing: Array, groups: ImageGroups
) -> Resampled:
    """Compute the summary figures and each category's PQ, with and without each group."""
    num_categories = len(class_labels)
    whole = sum_by_category(counts, num_categories)
    columns = counts.tp, counts.fp, counts.fn, counts.iou
    sums = [groups.leave_one_out(counts.image, counts.category, c, num_categories) for c in columns]
    left_out = [CategoryTotals(*totals) for totals in np.stack(sums).transpose(2, 0, 1)]

    metrics = summarize(whole, is_thing)
    left_out_metrics = [list(summarize(totals, is_thing).values()) for totals in left_out]
    in_truth = counts.fp == 0
    true_images, true_categories = counts.image[in_truth], counts.category[in_truth]
    support = {
        metric_name(figure, group): groups.support(true_images[is_member[true_categories]])
        for group, is_member in category_groups(whole, is_thing).items()
        for figure in FIGURES
    }
    return Resampled(
        groups=groups,
        metric_names=list(metrics),
        metrics=Replicates(
            estimates=np.array(list(metrics.values())),
            left_out=np.transpose(left_out_metrics),
            support=np.concatenate([support[name] for name in metrics]),
        ),
        class_labels=class_labels,
        class_metric="PQ",
        classes=Replicates(
            estimates=category_quality(whole)["PQ"],
            left_out=category_quality(CategoryTotals(*sums))["PQ"],
            support=groups.support(true_images, true_categories, num_categories),
        ),
        min_support=MIN_SUPPORT,
    )
