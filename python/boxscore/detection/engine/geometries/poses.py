"""Read keypoints, which serve as a shape of their own and as the source of a missing box."""

from collections.abc import Sequence

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.coordinates import Coordinates, Packed
from boxscore.detection.data.pairing import Records
from boxscore.detection.engine.geometries.shapes import Repairs, finite_shapes

FAR_AWAY = 1e30
"""A pose with all its points at this coordinate has a similarity of 0 to every object."""


def read_poses(columns: Columns, needed: Array, fields: Sequence[str], points: int) -> Coordinates:
    """Return x, y and visibility for each of the `points` of each record, in one row.

    The points come from `fields`, in order. Only the `needed` records must have them.
    """
    advice = f"each of the {points} sigmas (for another skeleton, give its sigmas)"
    expectation = f"{3 * points} numbers: x, y and visibility for {advice}"
    if len(fields) == 1 or not needed.any():
        return columns.stored_rows(fields[0], 3 * points, expectation, needed)
    poses = np.hstack([read_points(columns, needed, name) for name in fields])
    if poses.shape[1] != 3 * points:
        cause = f"{', '.join(fields)} must together hold {expectation}, got {poses.shape[1]}"
        raise columns.error(int(needed.argmax()), cause)
    return poses


def read_points(columns: Columns, needed: Array, name: str) -> Floats:
    """Read a field that has as many points in every `needed` record as in the first."""
    has_points = needed & columns.has(name)
    length = columns.columns[name].lengths[has_points.argmax()] if has_points.any() else 0
    width = 3 * max(1, length // 3)
    return columns.rows(name, width, f"{width} numbers (x, y, visibility)", needed)


def finite_poses(records: Records, poses: Coordinates, repairs: Repairs) -> Coordinates:
    """Return `poses`, with one that matches nothing in place of each that is not finite.

    Values that are not used may be anything, even NaN: the position of an object's unlabeled
    point, and the visibility of a detected one.
    """
    if isinstance(poses, Packed) or np.isfinite(poses).all():
        return poses
    poses = poses.copy()
    if records.is_ground_truth:
        is_unlabeled = poses[:, 2::3] <= 0
        poses[np.repeat(is_unlabeled, 3, axis=1)] = 0
    else:
        poses[:, 2::3] = 1
    return finite_shapes(records, "keypoints", poses, FAR_AWAY, repairs)
