"""The last step of an evaluation: average the curves into AP, AR and the other summary metrics.

The AP of one curve is defined in boxscore/curves.py.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.engine.accumulation import Curves
from boxscore.detection.engine.best_f1 import at_best_f1
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.regrouping import of_crowding, pooled
from boxscore.detection.protocols import CROWDING_LEVELS, FREQUENCIES, Protocol

_SIZE_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}


class SummaryMetric(NamedTuple):
    """One row of a summary, such as AP50 or ARs: which curves it averages."""

    name: str
    is_recall: bool = False
    iou_threshold: float | None = None
    """None for the mean over all thresholds."""
    area_range: int = 0
    """An index into the protocol's area ranges."""
    limit: int = -1
    """An index into the protocol's limits on detections. AP is always at the largest."""
    frequency: str | None = None
    """If given, only the LVIS categories of this frequency are averaged."""

    def threshold_indices(self, protocol: Protocol) -> Array:
        """Return the indices of the IoU thresholds that the metric averages."""
        if self.iou_threshold is None:
            return np.arange(len(protocol.iou_thresholds))
        return protocol.threshold_indices(self.iou_threshold)

    def includes(self, categories: Sequence[Mapping[str, Any]]) -> Array | bool:
        """Return whether each category is of the frequency that the metric averages, if any."""
        if self.frequency is None:
            return True
        return np.array([each["frequency"] == self.frequency for each in categories], bool)


class RegroupedMetric(NamedTuple):
    """The AP of other curves than the evaluation's, which its matches give when grouped anew."""

    name: str
    objects: str
    """Which objects it covers, in words."""
    regroup: Callable[[Evaluation], Evaluation]


def summarize(evaluation: Evaluation) -> dict[str, float]:
    """Compute the protocol's summary metrics, by name. Classes without objects are left out."""
    curves, protocol = evaluation.curves, evaluation.protocol
    categories = evaluation.data.categories
    has_objects = ~np.isnan(curves.recall[0, :, :, 0])
    metrics = {}
    for metric in summary_metrics(protocol):
        chosen = np.flatnonzero(has_objects[:, metric.area_range] & metric.includes(categories))
        metrics[metric.name] = mean_over_classes(metric, curves, protocol, chosen)
    for name, _, regroup in regrouped_metrics(protocol):
        metrics[name] = mean_average_precision(regroup(evaluation))
    for name, by_class in _at_best_f1(evaluation).items():
        metrics[name] = mean_of_terms(by_class[has_objects[:, 0]])
    return metrics


def mean_average_precision(evaluation: Evaluation, iou_threshold: float | None = None) -> float:
    """Compute the headline AP alone, over all IoU thresholds or at one."""
    metric = SummaryMetric("AP", iou_threshold=iou_threshold)
    classes = np.flatnonzero(evaluation.matches.object_counts[0])
    return mean_over_classes(metric, evaluation.curves, evaluation.protocol, classes)


def summarize_classes(evaluation: Evaluation) -> dict[str, Floats]:
    """Compute AP, AP at each named threshold, AR and any figures at the best F1, for each class."""
    curves, protocol = evaluation.curves, evaluation.protocol
    metrics = [
        metric
        for metric in summary_metrics(protocol)
        if not (metric.is_recall or metric.area_range or metric.frequency)
    ]
    metrics.append(SummaryMetric("AR", is_recall=True))
    by_class = {metric.name: mean_by_class(metric, curves, protocol) for metric in metrics}
    return by_class | _at_best_f1(evaluation)


def mean_over_classes(
    metric: SummaryMetric, curves: Curves, protocol: Protocol, classes: Array
) -> float:
    """Average a metric over IoU thresholds, recalls and the classes with these indices."""
    values = _recall_or_index(metric, curves, protocol)[classes].T
    return mean_of_terms(values if metric.is_recall else curves.ap_terms(values))


def mean_by_class(metric: SummaryMetric, curves: Curves, protocol: Protocol) -> Floats:
    """Average a metric over IoU thresholds and recalls, for each class."""
    values = _recall_or_index(metric, curves, protocol)
    if values.size == 0:
        return np.full(len(values), np.nan)
    terms = values if metric.is_recall else curves.ap_terms(values[..., None])
    return np.ascontiguousarray(terms).reshape(len(values), -1).mean(axis=1)


def mean_of_terms(terms: Floats) -> float:
    """Return the mean of terms whose axes are threshold, recall and class, or NaN for none.

    One pairwise sum in that order gives pycocotools' last bit.
    """
    return float(np.add.reduce(terms.ravel())) / terms.size if terms.size else math.nan


def summary_metrics(protocol: Protocol) -> list[SummaryMetric]:
    """List the summary metrics that are means of curves, in the reference's order."""
    precisions = [SummaryMetric("AP"), *_by_threshold("AP", protocol), *_by_size("AP", protocol)]
    if protocol.by_frequency and not protocol.class_agnostic:
        precisions += [SummaryMetric(f"AP{key}", frequency=key) for key in FREQUENCIES]
    if protocol.at_best_f1:
        return precisions

    limits = list(enumerate(protocol.max_detections))
    if protocol.recall_by_threshold:  # AR50 then names a threshold, so a limit gets an "@".
        recalls = [SummaryMetric(f"AR@{limit}", True, limit=i) for i, limit in limits[:-1]]
        recalls += [SummaryMetric("AR", True), *_by_threshold("AR", protocol)]
    elif limits:
        recalls = [SummaryMetric(f"AR{limit}", True, limit=i) for i, limit in limits]
    else:
        recalls = [SummaryMetric("AR", True)]
    return [*precisions, *recalls, *_by_size("AR", protocol)]


def regrouped_metrics(protocol: Protocol) -> list[RegroupedMetric]:
    """List the summary metrics that follow those of `summary_metrics`."""
    metrics = []
    if protocol.with_pooled_ap and not protocol.class_agnostic:
        metrics.append(RegroupedMetric("AP_pooled", "all", pooled))
        for key, word in FREQUENCIES.items():
            metrics.append(RegroupedMetric(f"AP{key}_pooled", word, partial(pooled, frequency=key)))
    if protocol.by_crowding:
        for level in CROWDING_LEVELS:
            metrics.append(RegroupedMetric(f"AP_{level}", level, partial(of_crowding, level=level)))
    return metrics


def _at_best_f1(evaluation: Evaluation) -> dict[str, Floats]:
    """Return each class's precision and recall, if the protocol reports them."""
    if not evaluation.protocol.at_best_f1:
        return {}
    return at_best_f1(evaluation.matches, evaluation.matches.object_counts[0])._asdict()


def _by_threshold(prefix: str, protocol: Protocol) -> list[SummaryMetric]:
    return [
        SummaryMetric(f"{prefix}{threshold * 100:.0f}", prefix == "AR", threshold)
        for threshold in protocol.named_thresholds
    ]


def _by_size(prefix: str, protocol: Protocol) -> list[SummaryMetric]:
    sizes = list(protocol.area_ranges)[1:]
    return [
        SummaryMetric(prefix + _SIZE_SUFFIXES.get(size, f"_{size}"), prefix == "AR", area_range=i)
        for i, size in enumerate(sizes, 1)
    ]


def _recall_or_index(metric: SummaryMetric, curves: Curves, protocol: Protocol) -> Array:
    """Select a metric's recalls or, for AP, the indices of its curves, by class and threshold."""
    table = curves.recall[metric.limit] if metric.is_recall else curves.index
    return table[:, metric.area_range].take(metric.threshold_indices(protocol), axis=1)
