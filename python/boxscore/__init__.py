"""Fast, exact metrics for vision models."""

from boxscore._core import __version__
from boxscore.alias import install_as_pycocotools
from boxscore.boxes import (
    batched_nms,
    box_convert,
    box_iou,
    corners_to_rotated,
    nms,
    rotated_iou,
    rotated_nms,
    rotated_to_corners,
    soft_nms,
)
from boxscore.calibration import (
    CalibrationError,
    CalibrationResult,
    apply_temperature,
    ece,
    fit_temperature,
)
from boxscore.curves import average_precision, precision_recall_curve
from boxscore.detection import (
    Dataset,
    DetectionResult,
    MatchResult,
    evaluate,
    match,
    read_coco,
    read_dota,
    read_text,
    read_voc,
    read_yolo,
)
from boxscore.detection.analysis import (
    Comparison,
    ConfusionMatrix,
    DetectionIntervals,
    ErrorBreakdown,
    OperatingPoints,
)
from boxscore.detection.result import compare
from boxscore.detection.streaming import MeanAveragePrecision
from boxscore.errors import InputError, InputWarning, MissingExtraError
from boxscore.generation import (
    FeatureStatistics,
    FrechetDistance,
    FrechetResult,
    Inception,
    KernelResult,
    extract_features,
    feature_statistics,
    fid,
    kid,
)
from boxscore.masks import mask_iou
from boxscore.runtime import build_info, set_num_threads
from boxscore.segmentation import (
    MeanIoU,
    MeanIoUResult,
    PanopticResult,
    mean_iou,
    mean_iou_from_folders,
    panoptic_quality,
    panoptic_quality_from_files,
)

__all__ = [
    "CalibrationError",
    "CalibrationResult",
    "Comparison",
    "ConfusionMatrix",
    "Dataset",
    "DetectionIntervals",
    "DetectionResult",
    "ErrorBreakdown",
    "FeatureStatistics",
    "FrechetDistance",
    "FrechetResult",
    "Inception",
    "InputError",
    "InputWarning",
    "KernelResult",
    "MatchResult",
    "MeanAveragePrecision",
    "MeanIoU",
    "MeanIoUResult",
    "MissingExtraError",
    "OperatingPoints",
    "PanopticResult",
    "__version__",
    "apply_temperature",
    "average_precision",
    "batched_nms",
    "box_convert",
    "box_iou",
    "build_info",
    "compare",
    "corners_to_rotated",
    "ece",
    "evaluate",
    "extract_features",
    "feature_statistics",
    "fid",
    "fit_temperature",
    "install_as_pycocotools",
    "kid",
    "mask_iou",
    "match",
    "mean_iou",
    "mean_iou_from_folders",
    "nms",
    "panoptic_quality",
    "panoptic_quality_from_files",
    "precision_recall_curve",
    "read_coco",
    "read_dota",
    "read_text",
    "read_voc",
    "read_yolo",
    "rotated_iou",
    "rotated_nms",
    "rotated_to_corners",
    "set_num_threads",
    "soft_nms",
]
