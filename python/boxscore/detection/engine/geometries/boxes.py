"""Upright boxes: x, y, width, height."""

from functools import partial
from typing import NamedTuple

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.data.areas import Areas, BoxAreas
from boxscore.detection.data.coordinates import Coordinates
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.geometries.masks import mask_extents, sized_masks
from boxscore.detection.engine.geometries.poses import finite_poses, read_points
from boxscore.detection.engine.geometries.shapes import (
    Repairs,
    Shapes,
    crowd_flags,
    finite_shapes,
    object_areas,
)
from boxscore.detection.protocols import Protocol

_EMPTY_BOX = (0, 0, -1, -1)
"""With negative sides, a box stays empty under a protocol that adds a pixel to each side."""


class MeasuredBoxes(NamedTuple):
    """The box of each record, and the area of the shape that it came from."""

    stored: Coordinates
    areas: Areas

    @property
    def boxes_xywh(self) -> Floats:
        """The boxes as a plain array."""
        return np.asarray(self.stored)


def box_shapes(data: PairedData, protocol: Protocol, repairs: Repairs) -> Shapes:
    """Measure boxes, which are compared by IoU."""
    objects = read_boxes(data, data.objects, repairs)
    detections = read_boxes(data, data.detections, repairs)
    arrays = objects.stored, crowd_flags(data.objects, protocol), detections.stored
    if protocol.single_precision and not protocol.inclusive_pixels:
        make_overlap_function = partial(geometries.float_boxes, *arrays)
    else:
        make_overlap_function = partial(geometries.boxes, *arrays, protocol.inclusive_pixels)
    areas = object_areas(data.objects, lambda rows: objects.areas[rows], repairs)
    return Shapes(areas, detections.areas, make_overlap_function)


def boxes_and_areas(data: PairedData) -> list[tuple[Floats, Floats]]:
    """Return the boxes of the objects and those of the detections, as they were scored."""
    measured = [read_boxes(data, records, Repairs()) for records in data.both]
    return [(each.boxes_xywh, np.asarray(each.areas)) for each in measured]


def read_boxes(
    data: PairedData, records: Records, repairs: Repairs, poses: Coordinates | None = None
) -> MeasuredBoxes:
    """Return each record's box or, as in pycocotools, else that of its mask or its keypoints.

    A caller that has read the keypoints already passes them as `poses`.
    """
    columns = records.columns
    has_box = columns.has("bbox") if columns.lacking("bbox").size else None
    boxes = columns.stored_rows("bbox", 4, "4 numbers (x, y, width, height)", has_box)
    if not geometries.are_proper_boxes(boxes):
        boxes = np.asarray(boxes)
        is_negative = (boxes[:, 2:] < 0).any(axis=1) & np.isfinite(boxes).all(axis=1)
        repairs.negative_sides.append((records, np.flatnonzero(is_negative)))
        boxes = finite_shapes(records, "bbox", boxes, _EMPTY_BOX, repairs)
    areas = BoxAreas(boxes)
    if has_box is None:
        return MeasuredBoxes(boxes, areas)

    needs_box = records.is_scored & ~has_box
    if not needs_box.any():
        return MeasuredBoxes(boxes, areas)
    derived = _boxes_around_shapes(data, records, needs_box, repairs, poses)
    if needs_box.all():
        return derived
    return MeasuredBoxes(
        np.where(needs_box[:, None], derived.boxes_xywh, boxes),
        np.where(needs_box, derived.areas, areas),
    )


def _boxes_around_shapes(
    data: PairedData, records: Records, needed: Array, repairs: Repairs, poses: Coordinates | None
) -> MeasuredBoxes:
    """Return the boxes around the masks of the `needed` records, or else around their keypoints."""
    columns = records.columns
    has_mask, has_points = columns.has("segmentation"), columns.has("keypoints")
    if has_mask[needed].all():
        masks = sized_masks(data, records, needed, repairs)
        extents = mask_extents(columns, masks, needed).astype(np.float64)
        boxes = np.ascontiguousarray(extents[:, 1:])
        boxes[:, 2:] -= boxes[:, :2]
        return MeasuredBoxes(boxes, np.ascontiguousarray(extents[:, 0]))

    lacks_points = needed & ~has_points
    if lacks_points.any():
        lacks_any_shape = lacks_points & ~has_mask
        row = lacks_any_shape.argmax() if lacks_any_shape.any() else lacks_points.argmax()
        raise columns.error(int(row), "the field bbox is missing or empty")
    if poses is None:
        poses = finite_poses(records, read_points(columns, needed, "keypoints"), repairs)
    boxes = geometries.measure_poses(poses, records.is_ground_truth)
    return MeasuredBoxes(boxes, boxes[:, 2] * boxes[:, 3])
