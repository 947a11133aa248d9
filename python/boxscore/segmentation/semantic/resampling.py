"""Recompute the figures of semantic segmentation without each group of images."""

from collections.abc import Sequence

import numpy as np

from boxscore._utils.tables import Rows
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.jackknife import Replicates, Resampled
from boxscore.segmentation.scored_images import MIN_SUPPORT
from boxscore.segmentation.semantic.counts import ImageCounts
from boxscore.segmentation.semantic.metrics import ClassPixels, class_iou, summarize


def resample(
    counts: ImageCounts, class_labels: Rows, exclude: Sequence[int], groups: ImageGroups
) -> Resampled:
    """Compute the summary figures and each class's IoU, with and without each group."""
    num_classes = len(class_labels)
    columns = counts.intersection, counts.truth, counts.predicted
    whole = ClassPixels(*(np.bincount(counts.class_id, c, num_classes) for c in columns))
    sums = [groups.leave_one_out(counts.image, counts.class_id, c, num_classes) for c in columns]
    left_out = [ClassPixels(*pixels) for pixels in np.stack(sums).transpose(2, 0, 1)]

    metrics = summarize(whole, exclude)
    left_out_metrics = [list(summarize(pixels, exclude).values()) for pixels in left_out]
    in_truth = counts.truth > 0
    true_images, true_classes = counts.image[in_truth], counts.class_id[in_truth]
    return Resampled(
        groups=groups,
        metric_names=list(metrics),
        metrics=Replicates(
            estimates=np.array(list(metrics.values())),
            left_out=np.transpose(left_out_metrics),
            support=groups.support(true_images).repeat(len(metrics)),
        ),
        class_labels=class_labels,
        class_metric="IoU",
        classes=Replicates(
            estimates=class_iou(whole),
            left_out=class_iou(ClassPixels(*sums)),
            support=groups.support(true_images, true_classes, num_classes),
        ),
        min_support=MIN_SUPPORT,
    )
