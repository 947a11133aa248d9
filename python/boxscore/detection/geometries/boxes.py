"""Upright boxes: x, y, width, height."""

from functools import partial

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._core import geometries
from boxscore.detection.columns import Table
from boxscore.detection.geometries.masks import measure_masks, sized_masks
from boxscore.detection.geometries.shapes import Shapes, Sides
from boxscore.errors import warn


def box_shapes(sides: Sides) -> Shapes:
    (objects, object_areas), (detections, detection_areas) = boxes_and_areas(sides)
    geometry = partial(
        geometries.boxes, objects, sides.crowds(), detections, sides.protocol.inclusive_pixels
    )
    return Shapes(sides.object_areas(object_areas.__getitem__), detection_areas, geometry)


def boxes_and_areas(sides: Sides) -> list[tuple[Floats, Floats]]:
    """The boxes of the objects and of the detections, each with the area of its shape."""
    found, first_negative, negative = [], None, 0
    for table, labels in (
        (sides.objects, sides.pairing.objects),
        (sides.detections, sides.pairing.detections),
    ):
        boxes = table.rows("bbox", 4, "4 numbers (x, y, width, height)", optional=True)
        areas, count = geometries.measure_boxes(boxes)
        if np.isnan(areas).any():
            table.check_finite("bbox", boxes)
        if count and not negative:
            first_negative = table.origin.of(int((boxes[:, 2:] < 0).any(axis=1).argmax()))
        negative += count
        lacking = table.lacking("bbox")
        if lacking.size == table.size > 0:
            boxes, areas = _from_other_shapes(sides, table, labels.image, lacking)
        elif lacking.size:
            boxes = boxes.copy()
            boxes[lacking], areas[lacking] = _from_other_shapes(sides, table, labels.image, lacking)
        found.append((boxes, areas))
    if negative:
        warn(
            f"{first_negative}: a bbox with a negative width or height is scored as an empty box, "
            f"which matches nothing ({negative} in all)"
        )
    return found


def _from_other_shapes(
    sides: Sides, table: Table, image: Array, rows: Array
) -> tuple[Floats, Floats]:
    """As in pycocotools, a record without a box has that of its mask, or else of its keypoints."""
    has_mask, has_points = (table.has(name)[rows] for name in ("segmentation", "keypoints"))
    if has_mask.all():
        extents = measure_masks(table, sized_masks(sides, table, image, rows), rows)
        boxes, areas = extents[:, 1:].astype(np.float64), extents[:, 0].astype(np.float64)
        boxes[:, 2:] -= boxes[:, :2]
        return boxes, areas
    if not has_points.all():
        bare = rows[np.argmin(2 * has_points + has_mask)]
        raise table.error(bare, "the field bbox is missing or empty")
    width = max(3, table.columns["keypoints"].lengths[rows[0]] // 3 * 3)
    poses = table.rows("keypoints", width, f"{width} numbers (x, y, visibility)", optional=True)
    boxes = geometries.measure_poses(poses, table is sides.objects)
    if np.isnan(boxes).any():
        table.check_finite("keypoints", poses)
    boxes = boxes if len(rows) == table.size else boxes[rows]
    boxes[:, 2:] -= boxes[:, :2]
    return boxes, boxes[:, 2] * boxes[:, 3]
