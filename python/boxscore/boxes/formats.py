"""Converting between the ways of writing a box."""

import numpy as np

from boxscore._core import boxes as _core
from boxscore._utils.arrays import Array, ArrayLike, as_floats, check_finite
from boxscore._utils.errors import InputError

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")


def box_convert(boxes: ArrayLike, in_fmt: str, out_fmt: str) -> Array:
    """Return a copy of `boxes`, of shape (..., 4), in another format.

    The formats are "xyxy" (two corners), "xywh" (the first corner and the size) and "cxcywh" (the
    centre and the size). A number that both formats hold is copied exactly.

    >>> box_convert([[10, 20, 40, 60]], "xyxy", "cxcywh")
    array([[25., 40., 30., 40.]])
    """
    return _core.convert(boxes, in_fmt, out_fmt, True)


def convert_boxes(boxes: ArrayLike, in_fmt: str, out_fmt: str) -> Array:
    """`box_convert` that lets NaN and infinity through, for callers that name the faulty record."""
    return _core.convert(boxes, in_fmt, out_fmt, False)


def rotated_to_corners(boxes: ArrayLike) -> Array:
    """Return the corners, of shape (N, 4, 2), of (N, 5) boxes of cx, cy, w, h and radians.

    At angle 0 the corners are top left, top right, bottom right and bottom left, with y downwards.

    >>> rotated_to_corners([[5, 5, 4, 2, 0]]).tolist()
    [[[3.0, 4.0], [7.0, 4.0], [7.0, 6.0], [3.0, 6.0]]]
    """
    boxes = as_floats(boxes, "boxes")
    return _core.rotated_corners(boxes).astype(boxes.dtype, copy=False)


def corners_to_rotated(corners: ArrayLike) -> Array:
    """Return the smallest rotated box around each set of corners, of shape (N, 4, 2) or (N, 8).

    The width is the side that runs most nearly from the first corner to the second, and the angle
    is its direction, from -pi to pi. So this undoes `rotated_to_corners`.

    >>> corners_to_rotated([[3, 4, 7, 4, 7, 6, 3, 6]])
    array([[5., 5., 4., 2., 0.]])
    """
    corners = as_floats(corners, "corners")
    if corners.shape[1:] not in ((4, 2), (8,)) and corners.shape != (0,):
        raise InputError(f"corners must have shape (N, 4, 2) or (N, 8), got {corners.shape}")
    check_finite(corners, "corners")
    # As complex numbers, points turn by multiplication.
    points = np.ascontiguousarray(corners, np.float64).reshape(-1, 8).view(np.complex128).T
    offsets = points - points[0]

    # The smallest rectangle lies along a side of the convex hull, which joins two of the corners.
    lines = offsets[[1, 2, 3, 2, 3, 3]] - offsets[[0, 0, 0, 1, 1, 2]]
    lines[lines == 0] = 1
    directions = lines / abs(lines)
    areas = [np.prod(_extents(offsets, direction)[1], axis=0) for direction in directions]
    direction = np.take_along_axis(directions, np.argmin(areas, axis=0)[None], axis=0)[0]
    quarter_turns = np.rint(np.angle(directions[0] / direction) / (np.pi / 2)).astype(int)
    direction *= np.array([1, 1j, -1, -1j])[quarter_turns]

    (along, across), size = _extents(offsets, direction)
    centre = points[0] + (along + 1j * across) * direction
    boxes = np.stack([centre.real, centre.imag, *size, np.angle(direction)], axis=1)
    return boxes.astype(corners.dtype, copy=False)


def _extents(points: Array, direction: Array) -> tuple[Array, Array]:
    """The middle and the length of (4, N) points along `direction` and across it, each (2, N)."""
    turned = points * direction.conj()
    parts = np.stack([turned.real, turned.imag])
    low, high = parts.min(axis=1), parts.max(axis=1)
    return (low + high) / 2, high - low
