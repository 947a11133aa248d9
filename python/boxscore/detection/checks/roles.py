"""Check that each dataset is the kind of file that it was given as."""

import numpy as np

from boxscore._utils.errors import InputError, option, warn
from boxscore.detection.data.dataset import Dataset


def check_roles(truth: Dataset, detections: Dataset, iou_type: str) -> None:
    """Raise or warn if a dataset is not the kind of thing that it was given as."""
    if _are_poses_read_as_polygons(truth, detections, iou_type):
        raise InputError(
            f"{detections.source}: the lines have the length of the poses in {truth.source}, so "
            f"they seem to be poses rather than polygons. Give {option('kpt_shape')}"
        )
    if len(detections) and "score" not in detections.annotations:
        cause = (
            "the field score is missing, here and in every record. If this is the ground truth, "
            "the arguments are swapped: ground truth comes first, then detections"
        )
        if detections.format == "yolo":
            cause += ". Ultralytics writes scores with save_conf=True"
            cause += f", and a track id after them needs {option('track_ids')}"
        raise detections.annotations.error(0, cause)
    if "score" in truth.annotations and truth.format == "text":
        cause = "ground truth in plain text is a class and 4 numbers, but here are 5"
        raise truth.annotations.error(0, cause)
    if "score" in truth.annotations and truth.images is None:
        warn(
            f"{truth.source} has scores and lists no images, as results do, but it was taken as "
            "the ground truth. To set two models against each other, use compare"
        )


def _are_poses_read_as_polygons(truth: Dataset, detections: Dataset, iou_type: str) -> bool:
    """Tell whether each YOLO polygon has as many numbers as a box and a true pose together."""
    polygons = detections.annotations.columns.get("segmentation")
    poses = truth.annotations.columns.get("keypoints")
    if detections.format != "yolo" or iou_type not in ("bbox", "keypoints"):
        return False
    if polygons is None or poses is None or not len(detections):
        return False
    points = poses.lengths.max(initial=0) // 3
    *_, begin, end = polygons.entries.T
    lengths = end - begin - 1
    # Whether the last number was taken for a score depends on whether their count is odd.
    pose_lengths = (4 + 2 * points, 3 + 3 * points, 4 + 3 * points, 5 + 3 * points)
    return points > 0 and np.ptp(lengths) == 0 and lengths[0] in pose_lengths
