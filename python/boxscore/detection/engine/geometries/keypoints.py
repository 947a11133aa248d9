"""Poses, compared by object keypoint similarity (OKS)."""

from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries.boxes import read_boxes
from boxscore.detection.engine.geometries.poses import read_poses
from boxscore.detection.engine.geometries.shapes import Repairs, Shapes, object_areas
from boxscore.detection.protocols import Protocol


def keypoint_shapes(data: PairedData, protocol: Protocol, repairs: Repairs) -> Shapes:
    """Measure poses. An object without a labeled point is ignored."""
    objects, detections = data.both
    sigmas = np.array(protocol.sigmas)
    points = len(sigmas)
    expectation = (
        f"{3 * points} numbers: x, y and visibility for each of the {points} sigmas "
        "(for another skeleton, give its sigmas)"
    )
    # An object may lack the field, unless all do: then the ground truth is not one of poses.
    has_points = objects.columns.has("keypoints") | ("keypoints" not in objects.columns)
    true_poses = read_poses(objects, points, expectation, objects.is_scored & has_points, repairs)
    poses = read_poses(detections, points, expectation, detections.is_scored, repairs)

    true_boxes = read_boxes(data, objects, repairs, true_poses)
    detection_areas = read_boxes(data, detections, repairs, poses).areas
    areas = object_areas(objects, lambda rows: true_boxes.areas[rows], repairs)

    is_unlabeled = objects.columns.optional_numbers("num_keypoints") == 0
    uncounted = objects.columns.lacking("num_keypoints")
    is_unlabeled[uncounted] = (true_poses[uncounted, 2::3] <= 0).all(axis=1)
    is_unlabeled |= ~has_points
    make_overlap_function = partial(
        geometries.keypoints, true_poses, true_boxes.boxes_xywh, areas, poses, sigmas
    )
    return Shapes(areas, detection_areas, make_overlap_function, is_unlabeled)
