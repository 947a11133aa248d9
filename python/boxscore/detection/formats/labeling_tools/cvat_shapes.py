"""The elements of CVAT's XML that are shapes."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError
from boxscore.detection.formats.common.files import to_float
from boxscore.detection.formats.common.xml_files import finite_number
from boxscore.detection.formats.labeling_tools import outlines
from boxscore.detection.formats.labeling_tools.drawings import Shape
from boxscore.detection.formats.labeling_tools.outlines import Outline


def read_shape(
    element: Element, image: str, size: Sequence[float], file: str, position: int
) -> Shape:
    """Read a child of an <image> of this width and height. `position` counts the file's shapes."""
    try:
        label = element.get("label", "").strip()
        if not label:
            raise InputError("has no label")
        degrees = finite_number(element.get("rotation", "0"), "rotation")
        outline = _read_outline(element, size, degrees)
        fields = _read_attributes(element)
    except InputError as error:
        raise InputError(f"{file}: shape {position}, in the image {image!r}: {error}") from None
    if element.tag == "box" and degrees:
        fields["attributes"] = {"rotation": degrees}
    group = element.get("group_id", "0")
    return Shape(
        image, label, element.tag, outline, None if group == "0" else group, fields, 0, position
    )


def _read_outline(element: Element, size: Sequence[float], degrees: float) -> Outline | None:
    if element.tag == "box":
        corners = _numbers(element, "xtl", "ytl", "xbr", "ybr")
        return outlines.box_outline(corners.reshape(2, 2), degrees)
    if element.tag == "ellipse":
        center, radii = _numbers(element, "cx", "cy"), _numbers(element, "rx", "ry")
        return outlines.ellipse_outline(center, radii, degrees)
    if element.tag == "polygon":
        points = [point.split(",") for point in element.get("points", "").strip("; ").split(";")]
        if any(len(point) != 2 for point in points):
            raise InputError("points must be pairs, as in x1,y1;x2,y2")
        rows = [[finite_number(word, "points") for word in point] for point in points]
        return outlines.polygon_outline(np.array(rows))
    return _read_mask(element, size) if element.tag == "mask" else None


def _read_mask(element: Element, size: Sequence[float]) -> Outline:
    """Read run lengths that go row by row through the mask's box, and begin with background."""
    canvas = outlines.blank_canvas(size)
    left, top, width, height = map(int, _numbers(element, "left", "top", "width", "height"))
    runs = [int(finite_number(word, "rle")) for word in element.get("rle", "").split(",")]
    # CVAT may let a mask reach one pixel past the image's edge.
    fits = 0 <= width <= size[0] + 1 and 0 <= height <= size[1] + 1
    if not fits or min(runs) < 0 or sum(runs) != width * height:
        raise InputError(f"rle must cover the mask's {width} x {height} pixels, within the image")
    patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return outlines.mask_outline(canvas, patch, left, top)


def _read_attributes(element: Element) -> dict[str, Any]:
    """Read those of a shape's own attributes that have a meaning in an evaluation."""
    given = {each.get("name", "").lower(): each.text or "" for each in element.findall("attribute")}
    fields: dict[str, Any] = {}
    for field, name in ("difficult", "difficult"), ("iscrowd", "iscrowd"), ("iscrowd", "is_crowd"):
        if given.get(name, "").strip().lower() in ("true", "1"):
            fields[field] = 1
    # Among ground truth, an attribute of this name may hold anything.
    score = to_float(given.get("score") or given.get("confidence") or element.get("score"))
    if np.isfinite(score):
        fields["score"] = score
    return fields


def _numbers(element: Element, *names: str) -> Floats:
    return np.array([finite_number(element.get(name, ""), name) for name in names])
