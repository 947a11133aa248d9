"""Semantic and panoptic segmentation, scored from label maps."""

from boxscore.segmentation.panoptic import panoptic_quality
from boxscore.segmentation.panoptic_files import panoptic_quality_from_files
from boxscore.segmentation.panoptic_result import PanopticResult
from boxscore.segmentation.semantic import MeanIoU, mean_iou
from boxscore.segmentation.semantic_files import mean_iou_from_folders
from boxscore.segmentation.semantic_result import MeanIoUResult

__all__ = [
    "MeanIoU",
    "MeanIoUResult",
    "PanopticResult",
    "mean_iou",
    "mean_iou_from_folders",
    "panoptic_quality",
    "panoptic_quality_from_files",
]
