"""The settings of NMS that `tune_nms` tries, and the detections that each leaves."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from boxscore._core import suppression
from boxscore._utils.arrays import Array, ArrayLike, as_array, check_all
from boxscore._utils.errors import InputError, check_choice
from boxscore.boxes.checks import SUPPRESSION_OVERLAPS
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.analysis.record_boxes import boxes_for_nms
from boxscore.detection.data.columns import Lists
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.evaluation import Evaluation

METHODS = ("nms", "merge")
DEFAULT_THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
_LEFT_OUT = np.int32(-1)


class NmsSetting(NamedTuple):
    """One way to apply `batched_nms` or `merge_boxes`."""

    method: str
    overlap: str
    nms_threshold: float


def choose_settings(
    method: str | Sequence[str], overlap: str | Sequence[str], nms_thresholds: ArrayLike
) -> list[NmsSetting]:
    """Check the options of `tune_nms`, and return every combination of their values."""
    thresholds = as_array(nms_thresholds, "nms_thresholds").astype(np.float64)
    if thresholds.ndim > 1 or thresholds.size == 0:
        raise InputError(f"nms_thresholds must be a list of numbers, got shape {thresholds.shape}")
    is_valid = (thresholds >= 0) & (thresholds <= 1)
    check_all(is_valid, thresholds, "nms_thresholds", "numbers from 0 to 1")
    combinations = product(
        _one_or_several(method, "method", METHODS),
        _one_or_several(overlap, "overlap", SUPPRESSION_OVERLAPS),
        thresholds.ravel().tolist(),
    )
    return list(dict.fromkeys(map(NmsSetting._make, combinations)))


def _one_or_several(value: str | Sequence[str], name: str, choices: Collection[str]) -> list[str]:
    values = list(value) if isinstance(value, list | tuple) and value else [value]
    for each in values:
        check_choice(each, name, choices)
    return list(map(str, values))


class Postprocessor:
    """Applies settings to an evaluation's detections, within each image and category."""

    def __init__(self, raw: Evaluation, settings: Sequence[NmsSetting]) -> None:
        iou_type = raw.protocol.iou_type
        if iou_type != "bbox" and any(setting.method == "merge" for setting in settings):
            raise InputError(f"the method 'merge' needs iou_type 'bbox', got {iou_type!r}")
        if iou_type == "rotated" and any(setting.overlap == "ios" for setting in settings):
            raise InputError("the overlap 'ios' needs upright boxes, got iou_type 'rotated'")
        # Detections that are not scored take part, since they may count toward a protocol's limits.
        columns = raw.data.detections.columns
        images, categories = columns.ids("image_id"), columns.ids("category_id")
        self._data = raw.data
        self._boxes = boxes_for_nms(raw)
        self._scores = raw.inputs.detections.score
        self._groups = images.codes.astype(np.int64) * len(categories.values) + categories.codes
        self._survivors = self._suppress([each for each in settings if each.method == "nms"])

    def apply(self, setting: NmsSetting) -> PairedData:
        """Return the data with only the detections that a setting leaves. All keep their rows."""
        if setting.method == "merge":
            detections, is_kept = self._merge(setting)
        else:
            kept_at, bit = self._survivors[setting]
            detections, is_kept = self._data.detections, kept_at & np.uint64(bit) != 0
        image = np.where(is_kept, detections.image, _LEFT_OUT)
        category = np.where(is_kept, detections.category, _LEFT_OUT)
        return self._data._replace(detections=detections._replace(image=image, category=category))

    def _suppress(self, settings: Sequence[NmsSetting]) -> dict[NmsSetting, tuple[Array, int]]:
        """Run NMS for many thresholds at a time. Each setting gets bit masks, and its bit."""
        survivors = {}
        for overlap in SUPPRESSION_OVERLAPS:
            alike = [setting for setting in settings if setting.overlap == overlap]
            for first in range(0, len(alike), suppression.MAX_THRESHOLDS):
                batch = alike[first : first + suppression.MAX_THRESHOLDS]
                thresholds = [setting.nms_threshold for setting in batch]
                kept_at = suppression.nms_at_thresholds(
                    self._boxes, self._scores, self._groups, overlap, thresholds
                )
                survivors.update({setting: (kept_at, 1 << t) for t, setting in enumerate(batch)})
        return survivors

    def _merge(self, setting: NmsSetting) -> tuple[Records, Array]:
        """Put each merged box in the row of its best member, and flag those rows."""
        merged, leaders, _ = suppression.merge_boxes(
            self._boxes, self._scores, self._groups, setting.overlap, setting.nms_threshold
        )
        boxes_xywh = np.zeros_like(self._boxes)
        boxes_xywh[leaders] = convert_boxes(merged, "xyxy", "xywh")
        is_leader = np.zeros(len(boxes_xywh), bool)
        is_leader[leaders] = True
        detections = self._data.detections
        dataset = detections.dataset.with_columns(bbox=Lists.from_rows(boxes_xywh))
        return detections._replace(dataset=dataset), is_leader
