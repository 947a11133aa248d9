"""Semantic and panoptic segmentation, scored from label maps."""

from boxscore.segmentation.panoptic.evaluation import panoptic_quality
from boxscore.segmentation.panoptic.files import panoptic_quality_from_files
from boxscore.segmentation.panoptic.result import PanopticResult
from boxscore.segmentation.semantic.evaluation import mean_iou
from boxscore.segmentation.semantic.folders import mean_iou_from_folders
from boxscore.segmentation.semantic.result import MeanIoUResult
from boxscore.segmentation.semantic.streaming import MeanIoU

__all__ = [
    "MeanIoU",
    "MeanIoUResult",
    "PanopticResult",
    "mean_iou",
    "mean_iou_from_folders",
    "panoptic_quality",
    "panoptic_quality_from_files",
]
