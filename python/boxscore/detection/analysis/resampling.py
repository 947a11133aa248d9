"""AP and AR on resamples of the images, for intervals and comparisons.

A match never leaves its image, so this needs no matching: the detections and objects of the
images that are left out only get a weight of zero.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from boxscore._core.matching import RESAMPLES
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.progress import with_progress
from boxscore.curves import average_precisions
from boxscore.detection.engine.accumulation import Curves, accumulate_resampled
from boxscore.detection.engine.best_f1 import at_best_f1
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.summary import (
    SummaryMetric,
    mean_by_class,
    mean_of_terms,
    regrouped_metrics,
    summary_metrics,
)
from boxscore.detection.protocols import Protocol
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.intervals import Intervals
from boxscore.resampling.jackknife import Replicates, Resampled

MIN_IMAGES = 5
"""A figure whose objects lie in fewer images gets no interval: it would span most of 0 to 1."""

_CURVES_AT_ONCE = 2**16
"""Classes are taken in blocks of about this many curves, so memory does not grow with them."""


class DetectionIntervals(Intervals):
    """`Intervals` for AP and AR. `per_class` has each class's `AP`, `low` and `high`.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(4)]
    >>> evaluate(truth, []).intervals().per_class[0]["reason"]
    'it rests on fewer than 5 images'
    """


def resample(
    evaluation: Evaluation, metrics: Mapping[str, float], groups: ImageGroups
) -> Resampled:
    """Compute the summary `metrics` and each class's AP on each resample."""
    of_curves, of_classes = _resample_curves(evaluation, groups)
    parts = [of_curves]
    for metric in regrouped_metrics(evaluation.protocol):
        regrouped, _ = _resample_curves(metric.regroup(evaluation), groups)
        parts.append(regrouped.take([0]))
    if evaluation.protocol.at_best_f1:
        parts.append(_resample_best_f1(evaluation, groups, of_curves.take([0, 0])))

    values, support, trials = map(np.concatenate, zip(*parts, strict=True))
    return Resampled(
        groups,
        metric_names=list(metrics),
        metrics=Replicates(np.array(list(metrics.values())), values, support, trials=trials),
        class_labels=evaluation.class_rows({}),
        class_metric="AP",
        classes=of_classes,
        min_support=MIN_IMAGES,
    )


class _Figures(NamedTuple):
    """Some summary metrics on each resample, with the fields of `Replicates`."""

    values: Floats
    support: Array
    trials: Floats

    def take(self, indices: Sequence[int]) -> "_Figures":
        return _Figures._make(column.take(indices, axis=0) for column in self)


def _resample_curves(evaluation: Evaluation, groups: ImageGroups) -> tuple[_Figures, Replicates]:
    """Compute each of `summary_metrics`, and each class's AP, on each resample."""
    summary = summary_metrics(evaluation.protocol)
    has_objects = evaluation.matches.object_counts.sum(axis=0) > 0
    is_averaged = np.array(
        [has_objects & metric.includes(evaluation.data.categories) for metric in summary]
    )

    sums = np.zeros((len(summary), groups.resamples))
    counts = np.zeros_like(sums)
    class_aps = np.full((len(has_objects), groups.resamples), np.nan)
    blocks = _class_blocks(evaluation, np.flatnonzero(has_objects))
    batches = _score_batches(evaluation, groups, blocks)
    total = len(blocks) * math.ceil(groups.resamples / RESAMPLES)
    for classes, batch, values in with_progress(batches, total, "batch", show=True):
        class_aps[classes, batch] = values[0]
        is_counted = is_averaged[:, classes, None] & ~np.isnan(values)
        sums[:, batch] += values.sum(axis=1, where=is_counted)
        counts[:, batch] += is_counted.sum(axis=1)
    means = sums / np.where(counts > 0, counts, np.nan)

    support = [
        _metric_support(evaluation, groups, *each)
        for each in zip(summary, is_averaged, strict=True)
    ]
    object_counts = evaluation.matches.object_counts
    trials = [
        _effective_objects(object_counts[metric.area_range, classes])
        for metric, classes in zip(summary, is_averaged, strict=True)
    ]
    class_ap = mean_by_class(SummaryMetric("AP"), evaluation.curves, evaluation.protocol)
    class_support = groups.support(*_objects_in_range(evaluation, 0), len(has_objects))
    figures = _Figures(means, np.concatenate(support), np.array(trials))
    return figures, Replicates(class_ap, class_aps, class_support)


def _resample_best_f1(evaluation: Evaluation, groups: ImageGroups, like: _Figures) -> _Figures:
    """Compute precision and recall, whose score threshold is chosen anew in each resample."""
    matches = evaluation.matches
    ranked_groups = groups.group[evaluation.inputs.detections.image[matches.ranked["detection"]]]
    images, classes = _objects_in_range(evaluation, 0)
    object_counts = groups.resampled_sums(images, classes, None, evaluation.inputs.classes)
    means = []
    for is_kept, counts in zip(groups.is_kept.T, object_counts.T, strict=True):
        figures = at_best_f1(matches, counts, is_kept.take(ranked_groups))
        means.append([mean_of_terms(by_class[counts > 0]) for by_class in figures])
    return like._replace(values=np.transpose(means))


def _class_blocks(evaluation: Evaluation, classes: Array) -> list[Array]:
    _, ranges, thresholds = evaluation.curves.index.shape
    size = max(1, _CURVES_AT_ONCE // (ranges * thresholds * RESAMPLES))
    return [classes[first : first + size] for first in range(0, len(classes), size)]


def _score_batches(
    evaluation: Evaluation, groups: ImageGroups, blocks: Sequence[Array]
) -> Iterator[tuple[Array, slice, Floats]]:
    """Yield a block of classes, a batch of resamples, and the metrics by class and resample."""
    protocol = evaluation.protocol
    for classes in blocks:
        matches = evaluation.matches.of_classes(classes)
        images = evaluation.inputs.detections.image[matches.ranked["detection"]]
        detection_groups = groups.group.astype(np.uint32)[images]
        object_counts = _object_counts(evaluation, groups, classes)
        for first in range(0, groups.resamples, RESAMPLES):
            end = min(first + RESAMPLES, groups.resamples)
            # The core always takes RESAMPLES at once, so a short last batch repeats its last one.
            padded = np.minimum(first + np.arange(RESAMPLES), end - 1)
            curves = accumulate_resampled(
                matches,
                protocol.interpolation,
                protocol.detection_limits,
                detection_groups,
                groups.is_kept[:, padded].astype(np.uint32),
                object_counts[..., padded],
            )
            yield (
                classes,
                slice(first, end),
                _metrics_by_class(curves, protocol)[..., : end - first],
            )


def _metrics_by_class(curves: Curves, protocol: Protocol) -> Floats:
    """Average resampled curves over thresholds, giving values by metric, class and resample."""
    average_precision = average_precisions(curves.envelopes, protocol.interpolation)[curves.index]
    summary = summary_metrics(protocol)
    values = np.full((len(summary), len(average_precision), RESAMPLES), np.nan)
    for index, metric in enumerate(summary):
        table = curves.recall[metric.limit] if metric.is_recall else average_precision
        thresholds = metric.threshold_indices(protocol)
        if thresholds.size:
            values[index] = table[:, metric.area_range, thresholds].mean(axis=1)
    return values


def _object_counts(evaluation: Evaluation, groups: ImageGroups, classes: Array) -> Floats:
    """Count the objects of some classes, by class, area range and resample."""
    index_in_block = np.full(evaluation.inputs.classes, -1)
    index_in_block[classes] = np.arange(len(classes))
    counts = []
    for area_range in range(len(evaluation.inputs.area_ranges)):
        images, object_classes = _objects_in_range(evaluation, area_range)
        cells = index_in_block[object_classes]
        is_in_block = cells >= 0
        counts.append(
            groups.resampled_sums(images[is_in_block], cells[is_in_block], None, len(classes))
        )
    return np.stack(counts, axis=1)


def _metric_support(
    evaluation: Evaluation, groups: ImageGroups, metric: SummaryMetric, is_averaged: Array
) -> Array:
    images, classes = _objects_in_range(evaluation, metric.area_range)
    return groups.support(images[is_averaged[classes]])


def _effective_objects(objects_by_class: Array) -> float:
    """Return Kish's effective sample size for a mean over classes, which weights rare ones up."""
    counts = objects_by_class[objects_by_class > 0]
    return len(counts) ** 2 / float(np.sum(1 / counts)) if counts.size else math.nan


def _objects_in_range(evaluation: Evaluation, area_range: int) -> tuple[Array, Array]:
    """Return the image and the class of each object that counts in an area range."""
    objects = evaluation.inputs.objects
    rows = np.flatnonzero(objects.scored_ranges >> area_range & 1)
    return objects.image[rows], evaluation.inputs.classes_of(objects)[rows]
