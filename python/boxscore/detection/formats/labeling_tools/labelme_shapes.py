"""The shapes in LabelMe's files."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, Floats, as_floats
from boxscore._utils.errors import InputError, import_extra
from boxscore.detection.formats.labeling_tools import outlines
from boxscore.detection.formats.labeling_tools.drawings import Shape
from boxscore.detection.formats.labeling_tools.outlines import Outline

_POLYGONS = ("polygon", "oriented_rectangle", "rotation", "quadrilateral")
_WITHOUT_AREA = ("point", "points", "line", "linestrip", "cuboid")


def read_shape(shape: Any, image: str, size: Sequence[float], file: int, position: int) -> Shape:
    """Read an entry of `shapes`, in an image of this width and height."""
    label = shape.get("label") if isinstance(shape, dict) else None
    if not isinstance(label, str | int) or not str(label).strip():
        raise InputError("has no label")
    # The first versions of LabelMe drew only polygons.
    kind = str(shape.get("shape_type") or "polygon").strip().lower()
    group = None if shape.get("group_id") is None else str(shape["group_id"])
    fields = {name: shape[name] for name in ("score", "difficult") if shape.get(name) is not None}
    outline = _read_outline(shape, kind, size)
    return Shape(image, str(label), kind, outline, group, fields, file, position)


def _read_outline(shape: dict[str, Any], kind: str, size: Sequence[float]) -> Outline | None:
    if kind in _POLYGONS:
        return outlines.polygon_outline(_read_points(shape, least=1))
    if kind == "rectangle":  # Its corners are in the order in which they were drawn.
        return outlines.box_outline(_read_points(shape, least=2))
    if kind == "circle":
        center, on_edge = _read_points(shape, least=2)[:2]
        return outlines.ellipse_outline(center, np.full(2, np.hypot(*(on_edge - center))))
    if kind == "mask":
        left, top = map(int, _read_points(shape, least=2)[0])
        return outlines.mask_outline(outlines.blank_canvas(size), _read_patch(shape), left, top)
    if kind not in _WITHOUT_AREA:
        raise InputError(f"the shape_type {kind[:60]!r} is not one of LabelMe's")
    return None


def _read_points(shape: dict[str, Any], least: int) -> Floats:
    points = as_floats(shape.get("points") or [], "points")
    if points.shape[1:] != (2,) or len(points) < least or not np.isfinite(points).all():
        raise InputError(f"points must be at least {least} pairs of finite numbers")
    return points


def _read_patch(shape: dict[str, Any]) -> Array:
    """Decode a mask's pixels, which are a PNG in base64."""
    pillow = import_extra("PIL.Image", "formats")
    try:
        with pillow.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as image:
            return np.asarray(image.convert("L")) > 0
    except (KeyError, TypeError, ValueError, OSError, SyntaxError, pillow.DecompressionBombError):
        raise InputError("mask must be a PNG in base64") from None
