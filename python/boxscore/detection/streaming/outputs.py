"""A result's figures under the keys of torchmetrics, with its -1 for what is undefined."""

from itertools import product

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, Floats
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.accumulation import coco_arrays
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import overlap_matrices
from boxscore.detection.engine.summary import SummaryMetric, summarize_classes, summary_metrics
from boxscore.detection.protocols import Protocol


def summary(metrics: dict[str, float], protocol: Protocol) -> dict[str, np.float64]:
    """Rename the summary metrics, so that AP50 becomes `map_50` and ARs `mar_small`.

    Loggers take an np.float64 for a Python float, and it has the `item` that users of tensors call.
    """
    keys = {row.name: _summary_key(row, protocol) for row in summary_metrics(protocol)}
    values = _undefined_as_minus_one(list(metrics.values()))
    return {keys.get(name, name): value for name, value in zip(metrics, values, strict=True)}


def per_class(evaluation: Evaluation | None, protocol: Protocol) -> dict[str, Floats | np.float64]:
    """Return each class's figures or, without an evaluation, a scalar -1 that can be logged."""
    keys = {"AP": "map_per_class"}
    if protocol.at_best_f1:
        keys |= {"precision": "precision_per_class", "recall": "recall_per_class"}
    else:
        keys["AR"] = f"{_summary_key(SummaryMetric('AR', is_recall=True), protocol)}_per_class"
    if evaluation is None:
        return dict.fromkeys(keys.values(), np.float64(-1))
    by_class = summarize_classes(evaluation)
    return {key: _undefined_as_minus_one(by_class[name]) for name, key in keys.items()}


def extended_summary(evaluation: Evaluation) -> dict[str, object]:
    """Return all IoUs, and the `precision`, `recall` and `scores` arrays of pycocotools."""
    protocol = evaluation.protocol
    arrays = coco_arrays(evaluation.matches, protocol.interpolation, protocol.detection_limits)
    return {"ious": _ious(evaluation), **arrays}


def classes(labels: list[int]) -> Array:
    """Return the labels as int32, as torchmetrics does, unless some do not fit in that."""
    wide = np.array(labels, np.int64)
    narrow = wide.astype(np.int32)
    return narrow if np.array_equal(narrow, wide) else wide


def _summary_key(metric: SummaryMetric, protocol: Protocol) -> str:
    key = "mar" if metric.is_recall else "map"
    if metric.area_range:
        return f"{key}_{list(protocol.area_ranges)[metric.area_range]}"
    if metric.iou_threshold is not None:
        percent = f"{metric.iou_threshold * 100:.0f}"
        # Only poses have recall by threshold. `mar_50` would read as recall at 50 detections.
        return f"mar_oks_{percent}" if metric.is_recall else f"map_{percent}"
    has_limit = metric.is_recall and protocol.max_detections
    return f"{key}_{protocol.max_detections[metric.limit]}" if has_limit else key


def _ious(evaluation: Evaluation) -> dict[tuple[Id, Id], Floats]:
    """Return a matrix for each image and class, with its scored detections by falling score."""
    image_ids = evaluation.data.image_ids
    labels = [category["id"] for category in evaluation.data.categories]
    matrices = dict.fromkeys(product(image_ids, labels), np.empty(0))
    for image, class_index, overlaps in overlap_matrices(evaluation.inputs):
        matrices[image_ids[image], labels[class_index]] = overlaps
    return matrices


def _undefined_as_minus_one(values: ArrayLike) -> Floats:
    return np.where(np.isnan(values), -1.0, values)
