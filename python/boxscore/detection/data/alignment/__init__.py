"""Bringing two sides of any formats to the same ids and units: the ground truth's, in pixels."""

import numpy as np

from boxscore._utils.errors import InputError, warn
from boxscore.detection.data.alignment.classes import ClassMap, align_classes
from boxscore.detection.data.alignment.images import align_images
from boxscore.detection.data.alignment.units import to_pixels
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.files import option

__all__ = ["ClassMap", "align"]


def align(
    truth: Dataset, detections: Dataset, class_map: ClassMap | None, *, are_chosen: bool
) -> tuple[Dataset, Dataset]:
    """Neither argument is changed, and rows keep their places. COCO's results pass as they are."""
    _check_roles(truth, detections)
    truth, detections = to_pixels(*align_images(truth, detections))
    return truth, align_classes(truth, detections, class_map, are_chosen=are_chosen)


def _check_roles(truth: Dataset, detections: Dataset) -> None:
    masks = detections.annotations.columns.get("segmentation")
    if detections.format == "yolo" and masks and "keypoints" in truth.annotations:
        *_, begin, end = masks.entries.T
        if np.ptp(end - begin) == 0:
            raise InputError(
                f"{detections.source}: the lines have one length, and {truth.source} holds poses, "
                f"so these seem to be poses rather than polygons. Give {option('kpt_shape')}"
            )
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
    if "score" in truth.annotations and truth.images is None:
        warn(
            f"{truth.source} has scores and lists no images, as results do, but it was taken as "
            "the ground truth. To set two models against each other, use compare"
        )
