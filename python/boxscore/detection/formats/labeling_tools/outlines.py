"""The geometry of the shapes that people draw in a labeling tool."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore import masks
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError

MAX_CANVAS_PIXELS = 1 << 28
_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)


class Outline(NamedTuple):
    """The geometry of a shape: `polygon` is x1, y1, x2, y2, ..., and a painted mask has `rle`."""

    box_xyxy: Sequence[float]
    polygon: Sequence[float] = ()
    rle: Any = None
    is_box: bool = False


def box_outline(points: Floats, degrees: float = 0) -> Outline:
    """Outline the box around (N, 2) points. Only its polygon is turned, clockwise."""
    x1, y1, x2, y2 = _extent(points)
    corners = np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]])
    return Outline((x1, y1, x2, y2), _turned(corners, degrees).ravel().tolist(), is_box=True)


def polygon_outline(points: Floats) -> Outline | None:
    """Outline (N, 2) points. Fewer than three enclose nothing."""
    return Outline(_extent(points), points.ravel().tolist()) if len(points) >= 3 else None


def ellipse_outline(center: Floats, radii: Floats, degrees: float = 0) -> Outline | None:
    """Outline an ellipse as a polygon."""
    circle = np.column_stack([np.cos(_ELLIPSE_ANGLES), np.sin(_ELLIPSE_ANGLES)])
    return polygon_outline(_turned(center + radii * circle, degrees))


def blank_canvas(size: Sequence[float]) -> Array:
    """Return the pixels of an image of this width and height, on which to paint a mask."""
    width, height = map(int, size)
    if not 0 < width * height <= MAX_CANVAS_PIXELS:
        limit = f"1 to {MAX_CANVAS_PIXELS:,} pixels"
        raise InputError(f"a mask needs the size of its image, of {limit}, got {width} x {height}")
    return np.zeros((height, width), bool)


def mask_outline(canvas: Array, patch: Array, left: int, top: int) -> Outline:
    """Outline a mask that is given as a patch of pixels within its image."""
    if min(left, top) < 0:
        raise InputError(f"a mask must begin inside its image, got the corner {left}, {top}")
    window = canvas[top : top + patch.shape[0], left : left + patch.shape[1]]
    window[:] = patch[: window.shape[0], : window.shape[1]]
    rle = masks.encode(canvas)
    x, y, width, height = masks.bbox(rle).tolist()
    return Outline((x, y, x + width, y + height), rle=rle)


def _extent(points: Floats) -> list[float]:
    return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]


def _turned(points: Floats, degrees: float) -> Floats:
    if degrees == 0:
        return points
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    center = points.mean(axis=0)
    return center + (points - center) @ np.array([[cos, sin], [-sin, cos]])
