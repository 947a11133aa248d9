"""The shapes that people draw in a labeling tool, and the objects that they make up."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore import masks
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Columns
from boxscore.detection.formats.fields import SHAPES, annotation_fields, read_records
from boxscore.detection.formats.lines import FileOrigin
from boxscore.detection.formats.names import named_classes

MAX_CANVAS_PIXELS = 1 << 28
_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)


class Outline(NamedTuple):
    """The geometry of a shape: `polygon` is x1, y1, x2, y2, ..., and a painted mask has `rle`."""

    box_xyxy: Sequence[float]
    polygon: Sequence[float] = ()
    rle: Any = None
    is_box: bool = False


class Shape(NamedTuple):
    """A shape in an image. `outline` is None for a kind that has no area, such as a line."""

    image: str
    label: str
    kind: str
    outline: Outline | None
    group: str | None
    fields: Mapping[str, Any]
    """Further fields of its record, such as `score`."""
    file: int
    position: int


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


def object_columns(
    source: PathLike, paths: Sequence[str], shapes: Sequence[Shape], names: Mapping[int, str]
) -> Columns:
    """Make the annotations of the objects that `shapes`, from the files `paths`, make up."""
    if left_out := Counter(shape.kind for shape in shapes if shape.outline is None):
        kinds = ", ".join(f"{count} of the kind {kind!r}" for kind, count in left_out.items())
        warn(f"{source}: shapes that enclose no area are not scored: {kinds}")
    objects = list(_objects([shape for shape in shapes if shape.outline]))
    files = np.array([parts[0].file for parts in objects], np.int64)
    positions = np.array([parts[0].position for parts in objects], np.int64)
    origin = FileOrigin(os.fspath(source), "shape", paths, files, positions)
    columns = read_records([_record(parts) for parts in objects], annotation_fields(SHAPES), origin)
    if not objects:
        return columns
    classes = named_classes(columns.ids("category_id"), names)
    fields = {**columns.columns, "category_id": classes}
    return Columns(origin, columns.size, fields, columns.missing, columns.faults)


def _objects(shapes: Sequence[Shape]) -> Iterator[list[Shape]]:
    """Yield the parts of each object: a group's shapes of one label, unless several are boxes."""
    groups: dict[object, list[Shape]] = defaultdict(list)
    for index, shape in enumerate(shapes):
        key = index if shape.group is None else (shape.image, shape.label, shape.group)
        groups[key].append(shape)
    for parts in groups.values():
        if sum(part.outline.is_box for part in parts if part.outline) > 1:
            yield from ([part] for part in parts)
        else:
            yield parts


def _record(parts: Sequence[Shape]) -> dict[str, Any]:
    """Make the COCO record of an object. A box among several parts is the box of the others."""
    outlines = [part.outline for part in parts if part.outline]
    boxes = [outline for outline in outlines if outline.is_box]
    regions = [outline for outline in outlines if not outline.is_box] or boxes
    lefts, tops, rights, bottoms = zip(*(each.box_xyxy for each in boxes or regions), strict=True)
    left, top = min(lefts), min(tops)
    record = {name: value for part in parts for name, value in part.fields.items()}
    record["image_id"], record["category_id"] = parts[0].image, parts[0].label
    record["bbox"] = [left, top, max(rights) - left, max(bottoms) - top]
    if len(boxes or regions) == 1 and len((boxes or regions)[0].polygon) == 8:
        record["obb"] = (boxes or regions)[0].polygon

    polygons = [region.polygon for region in regions if region.polygon]
    rles = [region.rle for region in regions if region.rle]
    if rles and polygons:
        rles += masks.from_polygons([polygons], *rles[0]["size"])
    record["segmentation"] = masks.merge(rles) if rles else polygons
    return record
