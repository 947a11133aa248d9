"""A result's figures under the keys of torchmetrics, with its -1 for what is undefined."""

from itertools import product

import numpy as np

from boxscore._utils.arrays import ArrayLike, Floats
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.accumulation import coco_arrays
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import overlap_matrices
from boxscore.detection.engine.summary import summarize_classes

_SIZE_NAMES = {"s": "small", "m": "medium", "l": "large"}


def summary(metrics: dict[str, float]) -> dict[str, np.float64]:
    """Rename the summary metrics, so that AP50 becomes `map_50` and ARs `mar_small`.

    Loggers take an np.float64 for a Python float, and it has the `item` that users of tensors call.
    """
    values = _undefined_as_minus_one(list(metrics.values()))
    return {_summary_key(name): value for name, value in zip(metrics, values, strict=True)}


def per_class(evaluation: Evaluation | None, max_detections: int) -> dict[str, Floats | np.float64]:
    """Return each class's AP and AR or, without an evaluation, a scalar -1 that can be logged."""
    keys = {"AP": "map_per_class", "AR": f"mar_{max_detections}_per_class"}
    if evaluation is None:
        return dict.fromkeys(keys.values(), np.float64(-1))
    by_class = summarize_classes(evaluation.curves, evaluation.protocol)
    return {key: _undefined_as_minus_one(by_class[name]) for name, key in keys.items()}


def extended_summary(evaluation: Evaluation) -> dict[str, object]:
    """Return all IoUs, and the `precision`, `recall` and `scores` arrays of pycocotools."""
    protocol = evaluation.protocol
    arrays = coco_arrays(evaluation.matches, protocol.interpolation, protocol.detection_limits)
    return {"ious": _ious(evaluation), **arrays}


def _summary_key(name: str) -> str:
    key = "map" if name.startswith("AP") else "mar"
    suffix = name[2:]
    return f"{key}_{_SIZE_NAMES.get(suffix, suffix)}" if suffix else key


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
