"""Poses, compared by object keypoint similarity."""

from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Floats
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries.boxes import boxes_and_areas, poses
from boxscore.detection.engine.geometries.shapes import (
    Shapes,
    object_areas,
)
from boxscore.detection.protocols import Protocol


def keypoint_shapes(data: PairedData, protocol: Protocol) -> Shapes:
    sigmas = np.array(protocol.sigmas)
    expectation = (
        f"{3 * len(sigmas)} numbers: x, y and visibility for each of the {len(sigmas)} sigmas "
        "(for another skeleton, give its sigmas)"
    )
    truth, found = data.both
    # Where some objects have keypoints, one that has none is unlabelled.
    has_points = truth.columns.has("keypoints") | ("keypoints" not in truth.columns)
    objects = poses(truth, 3 * len(sigmas), expectation, truth.is_scored & has_points)
    detections = poses(found, 3 * len(sigmas), expectation, found.is_scored)
    _check_pixels((truth.columns, objects), (found.columns, detections))
    (boxes, box_areas), (_, detection_areas) = boxes_and_areas(data, (objects, detections))
    areas = object_areas(data.objects, protocol, box_areas.__getitem__)

    is_unlabelled = data.objects.columns.optional_numbers("num_keypoints") == 0
    uncounted = data.objects.columns.lacking("num_keypoints")
    is_unlabelled[uncounted] = ~(objects[uncounted, 2::3] > 0).any(axis=1)
    is_unlabelled |= ~has_points
    geometry = partial(geometries.keypoints, objects, boxes, areas, detections, sigmas)
    return Shapes(areas, detection_areas, geometry, is_unlabelled)


def _check_pixels(*sides: tuple[Columns, Floats]) -> None:
    """Points that all lie in the first pixel, where the other side's do not, are fractions."""
    for (table, points), (_, others) in sides, sides[::-1]:
        if points[:16, ::3].max(initial=0) >= 1.5 or others[:, ::3].max(initial=0) <= 4:
            continue
        places = points.reshape(-1, 3)[:, :2]
        if places.max(initial=0) < 1.5 and np.any(places % 1):
            cause = (
                "keypoints must be in pixels, but here and in every record they lie within 0 to 1"
            )
            raise table.error(int(np.any(points % 1, axis=1).argmax()), cause)
