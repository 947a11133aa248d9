"""Poses, compared by object keypoint similarity."""

from functools import partial

import numpy as np

from boxscore._arrays import Floats
from boxscore._core import geometries
from boxscore.detection.columns import Table
from boxscore.detection.geometries.boxes import boxes_and_areas
from boxscore.detection.geometries.shapes import Shapes, Sides


def keypoint_shapes(sides: Sides) -> Shapes:
    sigmas = np.array(sides.protocol.sigmas)
    # Objects of a class that is not scored, or has no skeleton, need no keypoints.
    objects = _poses(sides.objects, len(sigmas), optional="keypoints" in sides.objects)
    detections = _poses(sides.detections, len(sigmas), optional=False)
    (boxes, box_areas), (_, detection_areas) = boxes_and_areas(sides)
    areas = sides.object_areas(box_areas.__getitem__)

    is_unlabelled = sides.objects.optional_numbers("num_keypoints") == 0
    uncounted = sides.objects.lacking("num_keypoints")
    is_unlabelled[uncounted] = ~(objects[uncounted, 2::3] > 0).any(axis=1)
    is_unlabelled[sides.objects.lacking("keypoints")] = True
    geometry = partial(geometries.keypoints, objects, boxes, areas, detections, sigmas)
    return Shapes(areas, detection_areas, geometry, is_unlabelled)


def _poses(table: Table, points: int, *, optional: bool) -> Floats:
    expectation = (
        f"{3 * points} numbers: x, y and visibility for each of the {points} sigmas "
        "(for another skeleton, give its sigmas)"
    )
    rows = table.rows("keypoints", 3 * points, expectation, optional=optional)
    return table.check_finite("keypoints", rows)
