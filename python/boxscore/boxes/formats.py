"""Convert boxes between formats."""

import numpy as np

from boxscore._core import boxes as _core
from boxscore._utils.arrays import Array, ArrayLike, as_floats, check_finite
from boxscore._utils.errors import InputError, check_choice
from boxscore.boxes import checks
from boxscore.boxes.checks import BOX_FORMATS as BOX_FORMATS


def box_convert(boxes: ArrayLike, in_fmt: str, out_fmt: str) -> Array:
    """Return a copy of `boxes` in another format.

    The formats are "xyxy" (two corners), "xywh" (the first corner and the size) and "cxcywh" (the
    center and the size). A number that both formats hold is copied exactly.

    Args:
        boxes: Shape (..., 4).
        in_fmt: The format of `boxes`.
        out_fmt: The format of the result.

    Returns:
        Boxes of the same shape: float32 for float32 or half-precision input, else float64.

    Raises:
        InputError: If the shape or a format is wrong, or a coordinate is not finite.

    >>> box_convert([[10, 20, 40, 60]], "xyxy", "cxcywh")
    array([[25., 40., 30., 40.]])
    """
    return _convert(boxes, in_fmt, out_fmt, check_values=True)


def convert_boxes(boxes: ArrayLike, in_fmt: str, out_fmt: str) -> Array:
    """Convert like `box_convert`, but let NaN and infinity through for the caller to report."""
    return _convert(boxes, in_fmt, out_fmt, check_values=False)


def as_xyxy(boxes: ArrayLike, name: str, box_format: str) -> Array:
    """Check (N, 4) boxes and return their corners, without a copy if they are corners already."""
    boxes = checks.as_upright_boxes(boxes, name, box_format)
    return boxes if box_format == "xyxy" else convert_boxes(boxes, box_format, "xyxy")


def _convert(boxes: ArrayLike, in_fmt: str, out_fmt: str, *, check_values: bool) -> Array:
    check_choice(in_fmt, "in_fmt", BOX_FORMATS)
    check_choice(out_fmt, "out_fmt", BOX_FORMATS)
    boxes = np.asarray(as_floats(boxes, "boxes"), order="C")
    if boxes.shape == (0,):
        boxes = boxes.reshape(0, 4)
    if boxes.shape[-1:] != (4,):
        raise InputError(f"boxes must have shape (..., 4), got {boxes.shape}")
    converted = np.empty(boxes.shape, boxes.dtype)
    are_valid = _core.convert(boxes, in_fmt, out_fmt, converted)
    if check_values and not are_valid:
        checks.check_coordinates(boxes, "boxes")
    return converted


def rotated_to_corners(boxes: ArrayLike) -> Array:
    """Return the corners of rotated boxes.

    Args:
        boxes: Shape (N, 5), as cx, cy, w, h and an angle in radians; see `rotated_iou`.

    Returns:
        Shape (N, 4, 2). At angle 0 the corners are top left, top right, bottom right and bottom
        left, with y pointing down.

    Raises:
        InputError: If the shape is wrong, or a value is not finite.

    >>> rotated_to_corners([[5, 5, 4, 2, 0]]).tolist()
    [[[3.0, 4.0], [7.0, 4.0], [7.0, 6.0], [3.0, 6.0]]]
    """
    boxes = checks.as_rotated_boxes(boxes, "boxes")
    checks.warn_if_degrees(boxes[:, 4])
    corners = _core.rotated_corners(boxes.astype(np.float64, copy=False))
    return corners.astype(boxes.dtype, copy=False)


def corners_to_rotated(corners: ArrayLike) -> Array:
    """Return the smallest rotated box around each four points. This undoes `rotated_to_corners`.

    Args:
        corners: Shape (N, 4, 2) or (N, 8). The points need not form a rectangle.

    Returns:
        Shape (N, 5), as cx, cy, w, h and radians. The width is the side that runs most nearly from
        the first corner to the second, and the angle is its direction, from -pi to pi.

    Raises:
        InputError: If the shape is wrong, or a value is not finite.

    >>> corners_to_rotated([[3, 4, 7, 4, 7, 6, 3, 6]])
    array([[5., 5., 4., 2., 0.]])
    """
    corners = as_floats(corners, "corners")
    if corners.shape[1:] not in ((4, 2), (8,)) and corners.shape != (0,):
        raise InputError(f"corners must have shape (N, 4, 2) or (N, 8), got {corners.shape}")
    check_finite(corners, "corners")
    # Points become complex numbers of shape (4, N), so that a rotation is a multiplication.
    points = np.ascontiguousarray(corners, np.float64).reshape(-1, 8).view(np.complex128).T
    offsets = points - points[0]

    # The smallest rectangle lies along a side of the convex hull, which joins two of the corners.
    starts, ends = np.triu_indices(4, k=1)
    lines = offsets[ends] - offsets[starts]
    lines[lines == 0] = 1
    directions = lines / abs(lines)
    areas = [np.prod(_extents(offsets, direction)[1], axis=0) for direction in directions]
    direction = np.take_along_axis(directions, np.argmin(areas, axis=0)[None], axis=0)[0]

    # Of the rectangle's four directions, take the one nearest to the line from corner 0 to 1.
    quarter_turns = np.rint(np.angle(directions[0] / direction) / (np.pi / 2)).astype(int)
    direction *= np.array([1, 1j, -1, -1j])[quarter_turns]

    (along, across), size = _extents(offsets, direction)
    center = points[0] + (along + 1j * across) * direction
    boxes = np.stack([center.real, center.imag, *size, np.angle(direction)], axis=1)
    return boxes.astype(corners.dtype, copy=False)


def _extents(points: Array, direction: Array) -> tuple[Array, Array]:
    """Return the middle and length of (4, N) points along and across `direction`, each (2, N)."""
    turned = points * direction.conj()
    parts = np.stack([turned.real, turned.imag])
    low, high = parts.min(axis=1), parts.max(axis=1)
    return (low + high) / 2, high - low
