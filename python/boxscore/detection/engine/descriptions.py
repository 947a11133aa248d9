"""What each summary metric covers, in the words of a table."""

from typing import NamedTuple

from boxscore._utils.tables import format_iou_threshold
from boxscore.detection.engine.best_f1 import AtBestF1
from boxscore.detection.engine.summary import SummaryMetric, regrouped_metrics, summary_metrics
from boxscore.detection.protocols import FREQUENCIES, Protocol


class Description(NamedTuple):
    """The name of a summary metric, and the thresholds and objects that it covers."""

    name: str
    iou_thresholds: str
    objects: str
    max_detections: int | None


def describe_metrics(protocol: Protocol) -> list[Description]:
    """Describe each of a protocol's summary metrics, in the order of a result's `metrics`."""

    def describe(metric: SummaryMetric, objects: str | None = None) -> Description:
        return Description(
            metric.name,
            describe_thresholds(protocol, metric.iou_threshold),
            objects or _describe_objects(metric, protocol),
            protocol.max_detections[metric.limit] if protocol.max_detections else None,
        )

    rows = [describe(metric) for metric in summary_metrics(protocol)]
    for name, objects, _ in regrouped_metrics(protocol):
        rows.append(describe(SummaryMetric(name), objects))
    if protocol.at_best_f1:
        first = protocol.iou_thresholds[0]
        rows += [describe(SummaryMetric(name, iou_threshold=first)) for name in AtBestF1._fields]
    return rows


def describe_thresholds(protocol: Protocol, iou_threshold: float | None = None) -> str:
    """Name one IoU threshold or, for None, the ends of the protocol's, as in "0.50:0.95"."""
    if iou_threshold is not None:
        return format_iou_threshold(iou_threshold)
    ends = {min(protocol.iou_thresholds), max(protocol.iou_thresholds)}
    return ":".join(map(format_iou_threshold, sorted(ends)))


def _describe_objects(metric: SummaryMetric, protocol: Protocol) -> str:
    """Name the LVIS frequency or the area range that a metric covers."""
    if metric.frequency:
        return FREQUENCIES[metric.frequency]
    return list(protocol.area_ranges)[metric.area_range]
