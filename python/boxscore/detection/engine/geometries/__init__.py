"""A geometry supplies areas and overlaps, and nothing else."""

from collections.abc import Callable
from typing import NamedTuple

from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries.boxes import box_shapes
from boxscore.detection.engine.geometries.keypoints import keypoint_shapes
from boxscore.detection.engine.geometries.masks import mask_shapes
from boxscore.detection.engine.geometries.rotated import rotated_shapes
from boxscore.detection.engine.geometries.shapes import Repairs, Shapes
from boxscore.detection.protocols import Protocol

__all__ = ["GEOMETRIES", "Repairs", "Shapes"]


class Geometry(NamedTuple):
    """One kind of shape: how it is measured, and the fields that readers must load for it."""

    measure: Callable[[PairedData, Protocol, Repairs], Shapes]
    object_fields: tuple[str, ...]
    detection_fields: tuple[str, ...]


GEOMETRIES = {
    "bbox": Geometry(box_shapes, ("bbox",), ("bbox",)),
    "segm": Geometry(mask_shapes, ("segmentation",), ("segmentation",)),
    "boundary": Geometry(mask_shapes, ("segmentation",), ("segmentation",)),
    "keypoints": Geometry(
        keypoint_shapes, ("keypoints", "bbox"), ("keypoints", "bbox", "segmentation")
    ),
    "rotated": Geometry(
        rotated_shapes, ("obb", "bbox", "segmentation"), ("obb", "bbox", "segmentation")
    ),
}
"""The geometry of each `iou_type`."""
