"""Upright boxes: x, y, width, height."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import warn
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.geometries.masks import extents_of, sized_masks
from boxscore.detection.engine.geometries.shapes import (
    Shapes,
    crowd_flags,
    object_areas,
)
from boxscore.detection.protocols import Protocol


def box_shapes(data: PairedData, protocol: Protocol) -> Shapes:
    (objects, box_areas), (detections, detection_areas) = boxes_and_areas(data)
    geometry = partial(
        geometries.boxes,
        objects,
        crowd_flags(data.objects, protocol),
        detections,
        protocol.inclusive_pixels,
    )
    return Shapes(
        object_areas(data.objects, protocol, box_areas.__getitem__), detection_areas, geometry
    )


def boxes_and_areas(
    data: PairedData, keypoints: Sequence[Floats | None] = (None, None)
) -> list[tuple[Floats, Floats]]:
    """The boxes of the objects and of the detections, each with the area of its shape.

    A caller that has each side's `poses` already passes them as `keypoints`.
    """
    found, first_negative, negative = [], None, 0
    for records, rows in zip(data.both, keypoints, strict=True):
        table = records.columns
        has_box = table.has("bbox") if table.lacking("bbox").size else None
        boxes = table.rows("bbox", 4, "4 numbers (x, y, width, height)", has_box)
        areas, count = geometries.measure_boxes(boxes)
        if np.isnan(areas.max(initial=0)):
            table.check_finite("bbox", boxes)
        if count and not negative:
            first_negative = table.origin.of(int((boxes[:, 2:] < 0).any(axis=1).argmax()))
        negative += count
        if has_box is not None and (wanted := records.is_scored & ~has_box).any():
            made, sizes = _from_other_shapes(data, records, wanted, rows)
            boxes = made if wanted.all() else np.where(wanted[:, None], made, boxes)
            areas = np.where(wanted, sizes, areas)
        found.append((boxes, areas))
    if negative:
        warn_of_empty_boxes(str(first_negative), negative)
    return found


def warn_of_empty_boxes(first: str, count: int) -> None:
    warn(
        f"{first}: a box with a negative width or height is scored as an empty box, "
        f"which matches nothing ({count} in all)"
    )


def poses(records: Records, width: int, expectation: str, needed: Array) -> Floats:
    """A side's keypoints. Those of an object that are not labelled may be anything, even NaN."""
    rows = records.columns.rows("keypoints", width, expectation, needed)
    if records.is_ground_truth and not np.isfinite(rows).all():
        rows = np.where(np.repeat(rows[:, 2::3] <= 0, 3, axis=1), 0, rows)
    return records.columns.check_finite("keypoints", rows)


def _from_other_shapes(
    data: PairedData, records: Records, wanted: Array, rows: Floats | None
) -> tuple[Floats, Floats]:
    """As in pycocotools, a record without a box has that of its mask, or else of its keypoints."""
    table = records.columns
    has_mask, has_points = table.has("segmentation"), table.has("keypoints")
    if has_mask[wanted].all():
        extents = extents_of(table, sized_masks(data, records, wanted), wanted).astype(np.float64)
        boxes, areas = np.ascontiguousarray(extents[:, 1:]), extents[:, 0]
        boxes[:, 2:] -= boxes[:, :2]
        return boxes, areas
    if not has_points[wanted].all():
        barest = np.where(wanted, 2 * has_points + has_mask, 4).argmin()
        raise table.error(int(barest), "the field bbox is missing or empty")
    if rows is None:
        width = max(3, table.columns["keypoints"].lengths[wanted.argmax()] // 3 * 3)
        rows = poses(records, width, f"{width} numbers (x, y, visibility)", wanted)
    boxes = geometries.measure_poses(rows, records.is_ground_truth)
    boxes[:, 2:] -= boxes[:, :2]
    return boxes, boxes[:, 2] * boxes[:, 3]
