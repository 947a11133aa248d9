"""Recompute the figures of panoptic quality on resamples of the images.

SQ needs care. That of a category is 0 without a match and above 0.5 with one, so the mean jumps
when a rare category gains or loses its only match. Most test sets show the jackknife no such jump,
and the rest far too much of one. So the jumps are kept out of it, and their variance is computed
from the numbers of matches.
"""

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.tables import Rows
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.jackknife import Replicates, Resampled
from boxscore.segmentation.panoptic.metrics import (
    FIGURES,
    CategoryTotals,
    SegmentCounts,
    average_quality,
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
    """Compute the summary figures and each category's PQ, on all images and on each resample."""
    num_categories = len(class_labels)
    whole = sum_by_category(counts, num_categories)
    columns = counts.tp, counts.fp, counts.fn, counts.iou
    sums = [
        groups.resampled_sums(counts.image, counts.category, c, num_categories) for c in columns
    ]
    resamples = [CategoryTotals(*totals) for totals in np.stack(sums).transpose(2, 0, 1)]

    metrics = summarize(whole, is_thing)
    resampled_metrics = [_metrics_without_jumps(totals, whole, is_thing) for totals in resamples]
    in_truth = counts.fp == 0
    true_images, true_categories = counts.image[in_truth], counts.category[in_truth]
    is_match = counts.tp > 0
    with_match = groups.support(counts.image[is_match], counts.category[is_match], num_categories)

    support = {}
    jump_variance = dict.fromkeys(metrics, 0.0)
    for group, is_member in category_groups(whole, is_thing).items():
        clusters = groups.support(true_images[is_member[true_categories]])
        support.update({metric_name(figure, group): clusters for figure in FIGURES})
        jump_variance[metric_name("SQ", group)] = _jump_variance(whole, with_match, is_member)
    return Resampled(
        groups=groups,
        metric_names=list(metrics),
        metrics=Replicates(
            estimates=np.array(list(metrics.values())),
            values=np.transpose(resampled_metrics),
            support=np.concatenate([support[name] for name in metrics]),
            jump_variance=np.array(list(jump_variance.values())),
        ),
        class_labels=class_labels,
        class_metric="PQ",
        classes=Replicates(
            estimates=category_quality(whole)["PQ"],
            values=category_quality(CategoryTotals(*sums))["PQ"],
            support=groups.support(true_images, true_categories, num_categories),
        ),
        min_support=MIN_SUPPORT,
    )


def _metrics_without_jumps(
    totals: CategoryTotals, whole: CategoryTotals, is_thing: Array
) -> list[float]:
    """Summarize a part of the images. A category that lost all its matches keeps its SQ."""
    quality = category_quality(totals)
    quality["SQ"] = np.where(totals.tp > 0, quality["SQ"], category_quality(whole)["SQ"])
    return list(average_quality(quality, category_groups(totals, is_thing)).values())


def _jump_variance(whole: CategoryTotals, with_match: Array, is_member: Array) -> float:
    """Estimate the variance that a mean of SQ has from categories having a match or none.

    If the images in which a category has a match are a Poisson count with mean m, it has none with
    the chance p = exp(-m), which adds the variance p (1 - p). Given a count of n and a flat
    prior, the expected m is n + 1. A jump is as high as the mean IoU of a match.
    """
    matches = whole.tp[is_member].sum()
    if matches == 0:
        return 0.0
    height = whole.iou[is_member].sum() / matches / is_member.sum()
    chance_of_none = np.exp(-(with_match[is_member] + 1.0))
    return float(height**2 * np.sum(chance_of_none * (1 - chance_of_none)))
