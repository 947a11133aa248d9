"""Bringing two sides of any formats to the same ids and units: the ground truth's, in pixels."""

from boxscore.detection.alignment.classes import ClassMap, align_classes
from boxscore.detection.alignment.images import align_images
from boxscore.detection.alignment.units import to_pixels
from boxscore.detection.dataset import Dataset

__all__ = ["ClassMap", "align"]


def align(
    truth: Dataset, detections: Dataset, class_map: ClassMap | None
) -> tuple[Dataset, Dataset]:
    """Neither argument is changed, and rows keep their places. COCO's results pass as they are."""
    _check_roles(truth, detections)
    truth, detections = to_pixels(*align_images(truth, detections))
    return truth, align_classes(truth, detections, class_map)


def _check_roles(truth: Dataset, detections: Dataset) -> None:
    if len(detections) and "score" not in detections.annotations:
        hint = ". Ultralytics writes scores with save_conf=True" * (detections.format == "yolo")
        raise detections.annotations.error(
            0,
            "the field score is missing, here and in every record. If this is the ground "
            f"truth, the arguments are swapped: ground truth comes first, then detections{hint}",
        )
    if truth.format == "text" and "score" in truth.annotations:
        raise truth.annotations.error(
            0, "ground truth in plain text is a class and 4 numbers, but here are 5"
        )
