"""Fast, exact metrics for vision models."""

from importlib import import_module
from threading import RLock

from boxscore import _core
from boxscore._utils import runtime as _runtime  # noqa: F401 (it reads BOXSCORE_SIMD)

__version__ = _core.__version__

# A module is imported when one of its names is first used, since importing them all takes longer
# than scoring a thousand images. `__init__.pyi` gives the same names to type checkers.
_NAMES_BY_MODULE = {
    "compat._install": "install_as install_as_pycocotools",
    "boxes": (
        "batched_nms box_convert box_iou corners_to_rotated nms rotated_iou rotated_nms "
        "rotated_to_corners soft_nms"
    ),
    "boxes.fusion": "weighted_box_fusion",
    "boxes.merging": "merge_boxes",
    "calibration": "CalibrationError CalibrationResult apply_temperature ece fit_temperature",
    "curves": "average_precision precision_recall_curve",
    "detection.analysis.resampling": "DetectionIntervals",
    "detection.analysis.breakdown": "ErrorBreakdown",
    "detection.analysis.confusion": "ConfusionMatrix",
    "detection.analysis.lrp": "OptimalLRP",
    "detection.analysis.nms_tuning": "NmsTuning",
    "detection.analysis.operating_points": "OperatingPoints",
    "detection.data.dataset": "Dataset",
    "detection.evaluate": "evaluate",
    "detection.formats.coco.reader": "read_coco",
    "detection.formats.labeling_tools.cvat": "read_cvat",
    "detection.formats.yolo.darknet": "read_darknet",
    "detection.formats.text_files.dota": "read_dota",
    "detection.formats.text_files.kitti": "read_kitti",
    "detection.formats.labeling_tools.labelme": "read_labelme",
    "detection.formats.open_images.reader": "read_open_images",
    "detection.formats.tables.reader": "read_table",
    "detection.formats.text_files.plain": "read_text",
    "detection.formats.voc.reader": "read_voc",
    "detection.formats.yolo.reader": "read_yolo",
    "detection.gap": "GapExplanation explain_gap",
    "detection.result": "DetectionResult",
    "detection.single_image": "MatchResult match",
    "detection.streaming": "MeanAveragePrecision",
    "detection.tune": "tune_nms",
    "_utils.column_tables": "ColumnTable",
    "_utils.errors": "InputError InputWarning MissingExtraError",
    "generation": (
        "Dinov2 FeatureStatistics FrechetDistance FrechetResult Inception InceptionScoreResult "
        "KernelResult ManifoldResult extract_features feature_statistics fid inception_score kid "
        "prdc"
    ),
    "loading": "load_result",
    "resampling.compare": "compare",
    "resampling.comparison": "Comparison",
    "resampling.intervals": "Intervals",
    "resampling.slices": "Slices",
    "masks": "mask_iou",
    "masks.suppression": "mask_nms",
    "_utils.runtime": "build_info set_num_threads",
    "segmentation": (
        "MeanIoU MeanIoUResult PanopticResult mean_iou mean_iou_from_folders "
        "panoptic_quality panoptic_quality_from_files"
    ),
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
_SUBMODULES = ("cocoapi", "compat", "masks", "report")
_importing = RLock()

__all__ = ["__version__", *_MODULES]


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return _import(name)
    if name not in _MODULES:
        raise AttributeError(f"module 'boxscore' has no attribute {name!r}")
    value = globals()[name] = getattr(_import(_MODULES[name]), name)
    return value


def _import(module: str) -> object:
    # Python locks a module before its package. Where the package imports that module, two threads
    # that start from either end wait for each other, and one of them gets an exception.
    with _importing:
        return import_module(f"boxscore.{module}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
