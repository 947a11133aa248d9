"""What faster-coco-eval reports from the pairs that match at any threshold, in any area range."""

from typing import Any, NamedTuple

import numpy as np

from boxscore.cocoapi import COCO
from boxscore.cocoapi._matches import MatchedImages
from boxscore.detection.analysis.macro_f1 import PrecisionRecall, at_best_macro_f1
from boxscore.detection.engine.matching import matched_pairs

_MARKS = ("tp", "fp", "fn", "gt_id", "dt_id", "iou")
_IOU_THRESHOLD = 0.5


class _Pair(NamedTuple):
    detection_id: Any
    object_id: Any
    overlap: float


def overlaps_by_ids(matched: MatchedImages) -> dict[str, float]:
    """Return `eval["matched"]`."""
    return {f"{pair.detection_id}_{pair.object_id}": pair.overlap for pair in _pairs(matched)}


def mark_annotations(matched: MatchedImages, truth: COCO, results: COCO) -> None:
    """Write the matches into the annotations. One that is in several pairs keeps the closest."""
    for annotation in (*truth.anns.values(), *results.anns.values()):
        for mark in _MARKS:
            annotation.pop(mark, None)
    for pair in sorted(_pairs(matched), key=lambda pair: pair.overlap):
        results.anns[pair.detection_id].update(tp=True, gt_id=pair.object_id, iou=pair.overlap)
        truth.anns[pair.object_id]["dt_id"] = pair.detection_id
    for dataset, link, mark in (results, "gt_id", "fp"), (truth, "dt_id", "fn"):
        for annotation in dataset.anns.values():
            if link not in annotation:
                annotation[mark] = True


def rate_categories(matched: MatchedImages) -> PrecisionRecall:
    """Return the precision and recall of `extended_metrics`, which counts every detection."""
    inputs = matched.prepared.inputs
    objects, detections = inputs.objects, inputs.detections
    pairs = matched_pairs(inputs)
    is_true_positive = np.zeros(len(detections.score), bool)
    is_true_positive[pairs["detection"][pairs["overlap"] >= _IOU_THRESHOLD]] = True
    object_counts = np.bincount(objects.category[~objects.is_reusable], minlength=inputs.categories)
    return at_best_macro_f1(detections.score, detections.category, is_true_positive, object_counts)


def _pairs(matched: MatchedImages) -> list[_Pair]:
    prepared = matched.prepared
    object_ids, detection_ids = prepared.objects.ids(), prepared.detections.ids()
    pairs = matched_pairs(prepared.inputs)[["detection", "object", "overlap"]].tolist()
    return [
        _Pair(detection_ids[detection_row], object_ids[object_row], overlap)
        for detection_row, object_row, overlap in pairs
    ]
