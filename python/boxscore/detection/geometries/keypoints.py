"""Poses, compared by object keypoint similarity."""

from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore.detection.geometries.boxes import boxes_and_areas, poses
from boxscore.detection.geometries.shapes import Shapes, Sides


def keypoint_shapes(sides: Sides) -> Shapes:
    sigmas = np.array(sides.protocol.sigmas)
    expectation = (
        f"{3 * len(sigmas)} numbers: x, y and visibility for each of the {len(sigmas)} sigmas "
        "(for another skeleton, give its sigmas)"
    )
    truth, found = sides.both
    # Where some objects have keypoints, one that has none is unlabelled.
    has_points = truth.table.has("keypoints") | ("keypoints" not in truth.table)
    objects = poses(truth, 3 * len(sigmas), expectation, truth.is_scored & has_points)
    detections = poses(found, 3 * len(sigmas), expectation, found.is_scored)
    (boxes, box_areas), (_, detection_areas) = boxes_and_areas(sides, (objects, detections))
    areas = sides.object_areas(box_areas.__getitem__)

    is_unlabelled = sides.objects.optional_numbers("num_keypoints") == 0
    uncounted = sides.objects.lacking("num_keypoints")
    is_unlabelled[uncounted] = ~(objects[uncounted, 2::3] > 0).any(axis=1)
    is_unlabelled |= ~has_points
    geometry = partial(geometries.keypoints, objects, boxes, areas, detections, sigmas)
    return Shapes(areas, detection_areas, geometry, is_unlabelled)
