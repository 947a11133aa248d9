"""Overlap, conversion and suppression of upright and rotated boxes."""

from boxscore.boxes.formats import box_convert, corners_to_rotated, rotated_to_corners
from boxscore.boxes.overlap import box_iou, rotated_iou
from boxscore.boxes.suppression import batched_nms, nms, rotated_nms, soft_nms

__all__ = [
    "batched_nms",
    "box_convert",
    "box_iou",
    "corners_to_rotated",
    "nms",
    "rotated_iou",
    "rotated_nms",
    "rotated_to_corners",
    "soft_nms",
]
