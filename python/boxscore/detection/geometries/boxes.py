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
        if (lacking := table.lacking("bbox")).size:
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
    if not np.isin(rows, table.lacking("segmentation")).any():
        extents = measure_masks(table, sized_masks(sides, table, image, rows), rows).astype(
            np.float64
        )
        corners, areas = extents[:, 1:], extents[:, 0]
    elif not (bare := rows[np.isin(rows, table.lacking("keypoints"))]).size:
        corners = _keypoint_corners(table, rows, labelled_only=table is sides.objects)
        areas = (corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1])
    else:
        maskless = bare[np.isin(bare, table.lacking("segmentation"))]
        raise table.error([*maskless, *bare][0], "the field bbox is missing or empty")
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]), areas


def _keypoint_corners(table: Table, rows: Array, *, labelled_only: bool) -> Floats:
    width = max(3, table.columns["keypoints"].lengths[rows[0]] // 3 * 3)
    points = table.rows("keypoints", width, f"{width} numbers (x, y, visibility)", optional=True)
    points = table.check_finite("keypoints", points)
    points = points if len(rows) == table.size else points[rows]
    # Columns outermost, so that each step of a reduction is a pass over all records.
    x, y = (np.ascontiguousarray(points[:, axis::3].T) for axis in (0, 1))
    if labelled_only:
        is_unlabelled = points[:, 2::3].T <= 0
        is_hidden = is_unlabelled & ~is_unlabelled.all(axis=0)
        x[is_hidden] = y[is_hidden] = np.nan
    return np.column_stack(
        [reduce(axis) for reduce in (np.fmin.reduce, np.fmax.reduce) for axis in (x, y)]
    )
