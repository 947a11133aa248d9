"""The settings of NMS that `tune_nms` tries, and the detections that each leaves."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise, product
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from boxscore._core import num_threads, suppression
from boxscore._core.matching import MAX_RANGES
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_array, check_all
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.files import map_in_threads
from boxscore.boxes.checks import SUPPRESSION_OVERLAPS
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.analysis.record_boxes import as_nms_boxes, box_rows
from boxscore.detection.data.columns import Lists
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.protocols import Protocol

METHODS = ("nms", "merge")
DEFAULT_THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
_LEFT_OUT = np.int32(-1)
_DETECTIONS_PER_THREAD = 20_000
_CRITERIA_AT_ONCE = 320
"""The most pairs of an NMS and an IoU threshold to match in one pass, which bounds its memory."""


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


class Survivors(NamedTuple):
    """The detections that some settings leave."""

    data: PairedData
    settings: int
    """The number of settings."""
    presence: Array | None
    """Bit i says that setting i keeps a detection. None if the data holds only those kept."""


class _Part(NamedTuple):
    """The detections of some images, which one thread suppresses or merges."""

    rows: Array
    boxes: Floats
    scores: Floats
    groups: Array
    """A number for each pair of an image and a category."""


def apply_settings(raw: Evaluation, settings: Sequence[NmsSetting]) -> Iterator[Survivors]:
    """Apply the settings in order, within each image and category. Detections keep their rows."""
    _check_geometry(settings, raw.protocol.iou_type)
    parts = _split_by_image(raw)
    for (method, overlap), alike in groupby(settings, attrgetter("method", "overlap")):
        thresholds = [setting.nms_threshold for setting in alike]
        if method == "merge":
            for threshold in thresholds:
                yield _merge(raw.data, parts, overlap, threshold)
            continue
        size = _thresholds_at_once(raw.protocol)
        for first in range(0, len(thresholds), size):
            yield _suppress(raw.data, parts, overlap, thresholds[first : first + size])


def _check_geometry(settings: Sequence[NmsSetting], iou_type: str) -> None:
    if iou_type != "bbox" and any(setting.method == "merge" for setting in settings):
        raise InputError(f"the method 'merge' needs iou_type 'bbox', got {iou_type!r}")
    if iou_type == "rotated" and any(setting.overlap == "ios" for setting in settings):
        raise InputError("the overlap 'ios' needs upright boxes, got iou_type 'rotated'")


def _thresholds_at_once(protocol: Protocol) -> int:
    if protocol.max_per_category is not None:  # That limit is applied before the core sees subsets.
        return 1
    return min(max(_CRITERIA_AT_ONCE // len(protocol.iou_thresholds), 1), MAX_RANGES)


def _split_by_image(raw: Evaluation) -> list[_Part]:
    # Detections that are not scored take part, since they may count toward a protocol's limits.
    columns = raw.data.detections.columns
    images, categories = columns.ids("image_id"), columns.ids("category_id")
    boxes = box_rows(raw, raw.data.detections)
    count = min(num_threads(), 1 + columns.size // _DETECTIONS_PER_THREAD)
    ends = np.linspace(0, len(images.values), count + 1).astype(int).tolist()

    def take_images(codes: tuple[int, int]) -> _Part:
        rows = np.flatnonzero((images.codes >= codes[0]) & (images.codes < codes[1]))
        groups = images.codes[rows].astype(np.int64) * len(categories.values)
        groups += categories.codes[rows]
        scores = raw.inputs.detections.score[rows]
        return _Part(rows, as_nms_boxes(boxes.take(rows, axis=0)), scores, groups)

    return list(map_in_threads(take_images, pairwise(ends)))


def _suppress(
    data: PairedData, parts: Sequence[_Part], overlap: str, thresholds: list[float]
) -> Survivors:
    presence = np.empty(len(data.detections.dataset), np.uint32)

    def suppress_part(part: _Part) -> Array:
        _, boxes, scores, groups = part
        return suppression.nms_at_thresholds(boxes, scores, groups, overlap, thresholds)

    for part, kept_at in zip(parts, map_in_threads(suppress_part, parts), strict=True):
        presence[part.rows] = kept_at
    return Survivors(_keep_only(data, presence != 0), len(thresholds), presence)


def _merge(data: PairedData, parts: Sequence[_Part], overlap: str, threshold: float) -> Survivors:
    """Put each merged box in the row of its best member, and leave out the other rows."""

    def merge_part(part: _Part) -> tuple[Array, Floats]:
        rows, boxes, scores, groups = part
        merged_xyxy, leaders, _ = suppression.merge_boxes(boxes, scores, groups, overlap, threshold)
        return rows[leaders], convert_boxes(merged_xyxy, "xyxy", "xywh")

    dataset = data.detections.dataset
    boxes_xywh = np.zeros((len(dataset), 4))
    is_leader = np.zeros(len(dataset), bool)
    for leaders, merged_xywh in map_in_threads(merge_part, parts):
        boxes_xywh[leaders] = merged_xywh
        is_leader[leaders] = True
    merged = data.detections._replace(
        dataset=dataset.with_columns(bbox=Lists.from_rows(boxes_xywh))
    )
    return Survivors(_keep_only(data._replace(detections=merged), is_leader), 1, None)


def _keep_only(data: PairedData, is_kept: Array) -> PairedData:
    image = np.where(is_kept, data.detections.image, _LEFT_OUT)
    category = np.where(is_kept, data.detections.category, _LEFT_OUT)
    return data._replace(detections=data.detections._replace(image=image, category=category))
