"""The box of each object or detection, whichever shapes an evaluation compared."""

import numpy as np

from boxscore._core.boxes import LARGEST_COORDINATE, are_within
from boxscore._utils.arrays import Array, Floats
from boxscore.boxes.checks import is_valid_coordinate
from boxscore.boxes.formats import convert_boxes, corners_to_rotated
from boxscore.detection.data.pairing import Records
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.geometries import Repairs
from boxscore.detection.engine.geometries.boxes import read_boxes
from boxscore.detection.engine.geometries.rotated import rotated_rows


def box_rows(evaluation: Evaluation, records: Records) -> Floats:
    """Return each record's rotated box or corners if those were compared, or else its xywh box."""
    if evaluation.protocol.iou_type == "rotated":
        return rotated_rows(records.columns)
    return read_boxes(evaluation.data, records, Repairs()).boxes_xywh


def as_nms_boxes(boxes: Floats) -> Floats:
    """Convert some of `box_rows` to boxes as NMS takes them: xyxy, or rotated of shape (N, 5).

    A box that NMS would refuse, as it may a streamed one, becomes an empty one.
    """
    if not are_within(boxes, LARGEST_COORDINATE):
        boxes = np.where(is_valid_coordinate(boxes).all(axis=1, keepdims=True), boxes, 0)
    if boxes.shape[1] == 4:
        return convert_boxes(boxes, "xywh", "xyxy")
    return boxes if boxes.shape[1] == 5 else corners_to_rotated(boxes.reshape(-1, 4, 2))


def have_area(boxes: Floats) -> Array:
    """Flag those of `as_nms_boxes` that are not empty."""
    sides = boxes[:, 2:] - boxes[:, :2] if boxes.shape[1] == 4 else boxes[:, 2:4]
    return np.minimum(*sides.T) > 0
