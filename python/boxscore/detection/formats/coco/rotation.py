"""Boxes that CVAT exports with a rotation.

CVAT writes the box as it was before it was turned. The angle goes into `attributes.rotation`, in
degrees clockwise around the box's center.
"""

from dataclasses import replace

import numpy as np

from boxscore._utils.errors import warn
from boxscore.boxes.formats import convert_boxes, rotated_to_corners
from boxscore.detection.data.columns import POLYGONS, Columns, Lists


def with_rotated_boxes(annotations: Columns) -> Columns:
    """Add the corners of the rotated boxes as the column `obb`, if the records have rotations.

    A record that is not turned keeps its shape: its polygon of four corners or, if it has no mask,
    its upright box. One with any other mask gets no `obb`, and is an error if it is scored.
    """
    if not _has_rotations(annotations):
        return annotations
    boxes = annotations.rows("bbox", 4, "4 numbers", annotations.has("bbox"))
    angles = np.radians(annotations.columns["attributes"])
    rotated = np.column_stack([convert_boxes(boxes, "xywh", "cxcywh"), angles])
    is_finite = np.isfinite(rotated).all(axis=1)
    corners = np.full((annotations.size, 8), np.nan)
    corners[is_finite] = rotated_to_corners(rotated[is_finite]).reshape(-1, 8)

    has_corners = annotations.has("bbox")
    if "segmentation" in annotations.columns:
        masks = annotations.columns["segmentation"]
        has_corners &= annotations.has("attributes") | ~annotations.has("segmentation")
        form, _, _, begin, end = masks.entries.T
        # A polygon is stored as its length and then its coordinates.
        rows = np.flatnonzero((form == POLYGONS) & (end - begin == 9) & (angles == 0))
        rows = rows[masks.numbers[begin[rows]] == 8]
        corners[rows] = masks.numbers[begin[rows, None] + np.arange(1, 9)]
        has_corners[rows] = True

    obb = Lists(corners[has_corners].reshape(-1), np.where(has_corners, 8, 0).astype(np.int32))
    return replace(annotations, columns={**annotations.columns, "obb": obb})


def warn_of_unused_rotation(annotations: Columns) -> None:
    """Warn that an evaluation of upright boxes, like pycocotools, does not turn them."""
    if not _has_rotations(annotations):
        return
    with np.errstate(invalid="ignore"):
        turned = np.flatnonzero(annotations.columns["attributes"] % 180 > 0)
    if turned.size:
        warn(
            f"{annotations.origin.of(turned[0])}: this box has a rotation in its attributes "
            f"({turned.size} in all), but is scored without it, as in pycocotools. To turn the "
            'boxes, use iou_type="rotated" (--iou-type rotated)'
        )


def _has_rotations(annotations: Columns) -> bool:
    """Return whether there are rotations, and upright boxes for them to apply to."""
    if "attributes" not in annotations.columns or "bbox" not in annotations.columns:
        return False
    return bool(np.isin(annotations.columns["bbox"].lengths, (0, 4)).all())
