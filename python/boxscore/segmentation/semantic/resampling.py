"""Recompute the figures of semantic segmentation on resamples of the images."""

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
    """Compute the summary figures and each class's IoU, on all images and on each resample."""
    num_classes = len(class_labels)
    columns = counts.pixel_columns
    whole = counts.sum_by_class(num_classes)
    sums = [groups.resampled_sums(counts.image, counts.class_id, c, num_classes) for c in columns]
    resamples = [ClassPixels(*pixels) for pixels in np.stack(sums).transpose(2, 0, 1)]

    metrics = summarize(whole, exclude)
    resampled_metrics = [list(summarize(pixels, exclude).values()) for pixels in resamples]
    in_truth = counts.truth > 0
    true_images, true_classes = counts.image[in_truth], counts.class_id[in_truth]
    return Resampled(
        groups=groups,
        metric_names=list(metrics),
        metrics=Replicates(
            estimates=np.array(list(metrics.values())),
            values=np.transpose(resampled_metrics),
            support=groups.support(true_images).repeat(len(metrics)),
        ),
        class_labels=class_labels,
        class_metric="IoU",
        classes=Replicates(
            estimates=class_iou(whole),
            values=class_iou(ClassPixels(*sums)),
            support=groups.support(true_images, true_classes, num_classes),
        ),
        min_support=MIN_SUPPORT,
    )
