"""A result under the keys of torchmetrics, with its -1 for what is undefined."""

from itertools import product
from typing import Any

import numpy as np

from boxscore._utils.arrays import ArrayLike, Floats
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.groups import Groups
from boxscore.detection.engine.problem import Problem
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
    protocol = result._problem.protocol
    by_cap = [
        result._ranking.curves(protocol.interpolation, [cap], with_scores=True)
        for cap in protocol.caps
    ]

    def stacked(name: str) -> Floats:
        values = np.stack([getattr(curves, name) for curves in by_cap], axis=-1)
        return _or_minus_one(values.transpose(1, 2, 3, 0, 4))

    return {
        "ious": _overlaps(result._problem),
        "precision": stacked("precision"),
        "recall": _or_minus_one(result.recall),
        "scores": stacked("scores"),
    }


def _overlaps(problem: Problem) -> dict[tuple[Id, Id], Floats]:
    """For each image and class, a row for each detection by falling score, up to the cap."""
    image_ids, labels = problem.pairing.image_ids, [row["id"] for row in problem.pairing.categories]
    matrices = dict.fromkeys(product(image_ids, labels), np.empty(0))
    for image, label, _, _, overlaps in Groups(problem.scene):
        if overlaps is not None:
            matrices[image_ids[image], labels[label]] = overlaps
    return matrices


def _or_minus_one(values: ArrayLike) -> Floats:
    return np.where(np.isnan(values), -1.0, values)
