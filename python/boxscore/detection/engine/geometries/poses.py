"""Read keypoints, which serve as a shape of their own and as the source of a missing box."""

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.data.pairing import Records
from boxscore.detection.engine.geometries.shapes import Repairs, finite_shapes

_FAR_AWAY = 1e30
"""A pose with all its points at this coordinate has a similarity of 0 to every object."""


def read_poses(
    records: Records, points: int, expectation: str, needed: Array, repairs: Repairs
) -> Floats:
    """Return x, y and visibility for each of the `points` of each record, in one row.

    Values that are not used may be anything, even NaN: the position of an object's unlabeled
    point, and the visibility of a detected one.
    """
    poses = records.columns.rows("keypoints", 3 * points, expectation, needed)
    if np.isfinite(poses).all():
        return poses
    poses = poses.copy()
    if records.is_ground_truth:
        is_unlabeled = poses[:, 2::3] <= 0
        poses[np.repeat(is_unlabeled, 3, axis=1)] = 0
    else:
        poses[:, 2::3] = 1
    return finite_shapes(records, "keypoints", poses, _FAR_AWAY, repairs)
