"""Poses, compared by object keypoint similarity (OKS)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.coordinates import Coordinates
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries.boxes import read_boxes
from boxscore.detection.engine.geometries.poses import FAR_AWAY, finite_poses, read_poses
from boxscore.detection.engine.geometries.shapes import Repairs, Shapes, object_areas
from boxscore.detection.protocols import Protocol


def keypoint_shapes(data: PairedData, protocol: Protocol, repairs: Repairs) -> Shapes:
    """Measure poses, and find the objects that are ignored for having no labeled point."""
    objects, detections = data.both
    rules, sigmas = protocol.poses, _sigma_of_each_point(data, protocol)
    # An object may lack the field, unless all do: then the ground truth is not one of poses.
    has_points = objects.columns.has(rules.fields[0]) | (rules.fields[0] not in objects.columns)
    needs_points = objects.is_scored & has_points
    true_poses = read_poses(objects.columns, needs_points, rules.fields, len(sigmas))
    poses = read_poses(detections.columns, detections.is_scored, rules.fields, len(sigmas))
    is_dropped = _has_no_visible_point(poses) if rules.drops_invisible else None
    true_poses = np.asarray(finite_poses(objects, true_poses, repairs))
    poses = finite_poses(detections, poses, repairs)

    # A missing box is that around `keypoints`, whichever points are compared.
    are_keypoints = rules.fields == ("keypoints",)
    true_boxes = read_boxes(data, objects, repairs, true_poses if are_keypoints else None)
    detection_areas = read_boxes(data, detections, repairs, poses if are_keypoints else None).areas
    areas = object_areas(objects, lambda rows: true_boxes.areas[rows], repairs)
    scales = areas
    if rules.box_area_factor is not None:
        scales = np.asarray(true_boxes.areas) * rules.box_area_factor

    is_unlabeled = _has_no_visible_point(true_poses)
    if rules.uses_num_keypoints:
        is_counted = objects.columns.has("num_keypoints")
        is_unlabeled[is_counted] = (
            objects.columns.optional_numbers("num_keypoints")[is_counted] == 0
        )
    is_unlabeled |= ~has_points
    # An object without a labeled point matches any pose that is near its box.
    boxes = true_boxes.boxes_xywh
    if not rules.ignores_unlabeled:
        boxes = np.where(is_unlabeled[:, None], (-FAR_AWAY, -FAR_AWAY, 0, 0), boxes)
    return Shapes(
        scales if rules.sized_by_box else areas,
        detection_areas,
        partial(geometries.keypoints, true_poses, boxes, scales, poses, sigmas),
        is_unlabeled & rules.ignores_unlabeled,
        is_dropped,
    )


def _sigma_of_each_point(data: PairedData, protocol: Protocol) -> Floats:
    """Return the protocol's sigmas. As in pycocotools, a single one holds for every point."""
    sigmas = np.array(protocol.sigmas)
    if len(sigmas) > 1:
        return sigmas
    points = max(most_points(records.columns, protocol.poses.fields) for records in data.both)
    return sigmas.repeat(max(points, 1))


def most_points(columns: Columns, fields: Sequence[str] = ("keypoints",)) -> int:
    """Return the number of points in the largest pose, or 0 if there are no poses."""
    present = [columns.columns[name] for name in fields if name in columns.columns]
    return sum(int(column.lengths.max(initial=0)) // 3 for column in present)


def _has_no_visible_point(poses: Coordinates) -> Array:
    return np.all(poses[:, 2::3] <= 0, axis=1)
