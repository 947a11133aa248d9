"""A result under the keys of torchmetrics, with its -1 for what is undefined."""

from itertools import product
from typing import Any

import numpy as np

from boxscore._utils.arrays import ArrayLike, Floats
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.accumulation import coco_arrays
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import overlap_matrices
from boxscore.detection.result import DetectionResult

_SIZES = {"s": "small", "m": "medium", "l": "large"}


def summary(result: DetectionResult) -> dict[str, np.float64]:
    """np.float64 is a Python float to loggers, and has the `item` that users of tensors call."""
    outputs = {}
    for name, value in zip(result.metrics, _or_minus_one([*result.metrics.values()]), strict=True):
        kind, condition = f"m{name[:2].lower()}", _SIZES.get(name[2:], name[2:])
        outputs[f"{kind}_{condition}" if condition else kind] = value
    return outputs


def per_class(result: DetectionResult | None, cap: int) -> dict[str, Any]:
    """Without a result, a scalar -1 for each, which leaves `classes` the only array not to log."""
    return {
        key: _or_minus_one([row[name] for row in result.per_class]) if result else np.float64(-1)
        for key, name in (("map_per_class", "AP"), (f"mar_{cap}_per_class", "AR"))
    }


def extended_summary(result: DetectionResult) -> dict[str, Any]:
    """Curves by threshold, recall, class, area range and cap, and all overlaps."""
    evaluation, protocol = result.evaluation, result.evaluation.protocol
    arrays = coco_arrays(evaluation.matches, protocol.interpolation, protocol.detection_limits)
    return {"ious": _overlaps(evaluation), **arrays}


def _overlaps(evaluation: Evaluation) -> dict[tuple[Id, Id], Floats]:
    """For each image and class, a row for each detection by falling score, up to the cap."""
    image_ids, labels = evaluation.data.image_ids, [row["id"] for row in evaluation.data.categories]
    matrices = dict.fromkeys(product(image_ids, labels), np.empty(0))
    for image, label, overlaps in overlap_matrices(evaluation.inputs):
        matrices[image_ids[image], labels[label]] = overlaps
    return matrices


def _or_minus_one(values: ArrayLike) -> Floats:
    return np.where(np.isnan(values), -1.0, values)
